#include "client/cli/distribution_flags.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace tensorand::cli {
namespace {

template <typename D>
absl::StatusOr<Distribution> ParseParameters(const DistributionFlags& flags) {
  D read;
  const auto refuse = [](std::string_view field, const Flag& flag) {
    return flag ? InvalidField(field, "does not apply to ", D::kName) : absl::OkStatus();
  };
  if constexpr (std::is_same_v<D, RandInt>) {
    if (!flags.Given("high")) return InvalidField("high", "is required for randint");
    TENSORAND_RETURN_IF_ERROR(Read("low", flags.Given("low"), ParseInteger, read.low));
    TENSORAND_RETURN_IF_ERROR(Read("high", flags.Given("high"), ParseWide, read.high));
  } else if constexpr (requires { read.low; }) {
    TENSORAND_RETURN_IF_ERROR(Read("low", flags.Given("low"), ParseReal, read.low));
    TENSORAND_RETURN_IF_ERROR(Read("high", flags.Given("high"), ParseReal, read.high));
  } else {
    TENSORAND_RETURN_IF_ERROR(refuse("low", flags.Given("low")));
    TENSORAND_RETURN_IF_ERROR(refuse("high", flags.Given("high")));
  }
  if constexpr (requires { read.mean; }) {
    TENSORAND_RETURN_IF_ERROR(Read("mean", flags.Given("mean"), ParseReal, read.mean));
    TENSORAND_RETURN_IF_ERROR(Read("std", flags.Given("std"), ParseReal, read.std));
  } else {
    TENSORAND_RETURN_IF_ERROR(refuse("mean", flags.Given("mean")));
    TENSORAND_RETURN_IF_ERROR(refuse("std", flags.Given("std")));
  }
  if constexpr (requires { read.p; }) {
    TENSORAND_RETURN_IF_ERROR(Read("p", flags.Given("p"), ParseReal, read.p));
  } else {
    TENSORAND_RETURN_IF_ERROR(refuse("p", flags.Given("p")));
  }
  return read;
}

template <typename... D>
absl::StatusOr<Distribution> ParseOneOf(const DistributionFlags& flags,
                                        const std::variant<D...>& /*choices*/) {
  constexpr std::array kNames = {D::kName...};
  constexpr std::array kParsers = {&ParseParameters<D>...};
  const std::string name = absl::StrReplaceAll(absl::AsciiStrToLower(flags.name), {{"_", "-"}});
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return kParsers[i](flags);
  }
  return InvalidField("distribution", Quoted(flags.name), " is not one of ",
                      absl::StrJoin(kNames, ", "));
}

}  // namespace

std::vector<ParameterFlag> ParameterFlags() {
  return {{"low", "The least value, or a truncated normal's cut-off"},
          {"high", "Values are below it, or a truncated normal's cut-off"},
          {"mean", "0 if not given"},
          {"std", "1 if not given"},
          {"p", "The probability of a one; 0.5 if not given"}};
}

std::string DistributionHelp() {
  return "uniform, randint, normal, truncated-normal, bernoulli or permutation";
}

absl::StatusOr<Distribution> ParseDistribution(const DistributionFlags& flags) {
  return ParseOneOf(flags, Distribution{});
}

}  // namespace tensorand::cli
