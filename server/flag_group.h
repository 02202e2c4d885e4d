#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "kernels/base/errors.h"

namespace tensorand::server {

// Declares flags of one group, each of which can also come from TENSORAND_SERVER_NAME.
class FlagGroup {
 public:
  FlagGroup(CLI::App& app, std::string group) : app_(app), group_(std::move(group)) {}

  template <typename T>
  CLI::Option* Value(const std::string& name, T& value, const std::string& help) {
    return Place(name, app_.add_option("--" + name, value, help)->capture_default_str());
  }

  template <typename T>
  CLI::Option* Count(const std::string& name, T& value, const std::string& help, T least = 1,
                     T most = std::numeric_limits<T>::max() / 2) {
    return Value(name, value, help)->check(CLI::Range(least, most).description(""));
  }

  template <typename T>
  void Size(const std::string& name, T& value, const std::string& help, T least = 1) {
    Count(name, value, help, least)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->type_name("BYTES");
  }

  void Time(const std::string& name, absl::Duration& value, const std::string& help,
            absl::Duration least = absl::ZeroDuration()) {
    const auto parse = [name, &value, least](const std::string& text) {
      constexpr absl::Duration kYear = absl::Hours(24 * 366);
      if (absl::ParseDuration(text, &value) && value >= least && value <= kYear) return;
      throw CLI::ValidationError(
          "--" + name, absl::StrCat(Quoted(text), " is not a time such as ", "90s or 2h, from ",
                                    least, " to a year"));
    };
    Place(name, app_.add_option_function<std::string>("--" + name, parse, help))
        ->default_str(absl::FormatDuration(value))
        ->type_name("TIME");
  }

  template <typename T>
  void Choice(const std::string& name, T& value, const std::string& help,
              const std::map<std::string, T>& choices) {
    const auto choose = [&value, choices](const std::string& text) { value = choices.at(text); };
    const auto usual =
        std::ranges::find_if(choices, [&](const auto& c) { return c.second == value; });
    Place(name, app_.add_option_function<std::string>("--" + name, choose, help))
        ->check(CLI::IsMember(choices))
        ->default_str(usual->first);
  }

  // gRPC would take a port above 65535 modulo 65536.
  void Address(const std::string& name, std::string& value, const std::string& help) {
    Value(name, value, help)->check([](const std::string& text) -> std::string {
      int64_t port = 0;
      const bool has_port =
          !text.starts_with("unix") && absl::SimpleAtoi(text.substr(text.rfind(':') + 1), &port);
      return has_port && !std::in_range<uint16_t>(port) ? "a port is at most 65535" : "";
    });
  }

  void Switch(const std::string& name, bool& value, const std::string& help) {
    Place(name, app_.add_flag("--" + name, value, help));
  }

 private:
  CLI::Option* Place(const std::string& name, CLI::Option* option) {
    const std::string suffix = absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    return option->group(group_)->envname("TENSORAND_SERVER_" + suffix);
  }

  CLI::App& app_;
  std::string group_;
};

}  // namespace tensorand::server
