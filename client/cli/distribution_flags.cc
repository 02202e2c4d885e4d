#include "client/cli/distribution_flags.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/operand_flags.h"

namespace tensorand::cli {
namespace {

std::string FlagName(std::string_view parameter) {
  return absl::StrReplaceAll(parameter, {{"_", "-"}});
}

template <typename T>
absl::StatusOr<T> ParseParameter(std::string_view field, std::string_view text) {
  if constexpr (std::is_same_v<T, double>) {
    return ParseReal(field, text);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (bool value = false; absl::SimpleAtob(text, &value)) return value;
    return InvalidField(field, Quoted(text), " is neither true nor false");
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return ParseInteger(field, text);
  } else {
    return ParseWide(field, text);
  }
}

std::string DefaultOf(double value) { return std::isinf(value) ? "none" : Shortest(value); }
std::string DefaultOf(absl::int128 value) { return absl::StrCat(value); }
std::string DefaultOf(bool value) { return value ? "true" : "false"; }
std::string DefaultOf(int64_t value) { return absl::StrCat(value); }

}  // namespace

std::vector<ParameterFlag> ParameterFlags() {
  std::vector<ParameterFlag> flags;
  for (const Distribution& distribution : EveryDistribution()) {
    const auto add = [&](const auto& parameter, const auto& value) {
      const std::string name = FlagName(parameter.name);
      const auto found = std::ranges::find(flags, name, &ParameterFlag::name);
      std::string& help = (found == flags.end() ? flags.emplace_back(name) : *found).help;
      absl::StrAppend(&help, help.empty() ? "" : "\n", Name(distribution), ": ", parameter.help,
                      "; ", parameter.required ? "required" : DefaultOf(value) + " if not given");
      return absl::OkStatus();
    };
    ForEachParameter(distribution, add).IgnoreError();
  }
  return flags;
}

std::string DistributionHelp() {
  const auto append = [](std::string* out, const Distribution& one) { out->append(Name(one)); };
  return absl::StrJoin(EveryDistribution(), ", ", append);
}

absl::StatusOr<Distribution> ParseDistribution(const DistributionFlags& flags,
                                               std::vector<Operand>& operands) {
  TENSORAND_ASSIGN_OR_RETURN(Distribution distribution, DistributionNamed(flags.name));
  std::map<std::string, Flag> unused = flags.parameters;
  const auto read = [&]<typename T>(const auto& parameter, T& value) -> absl::Status {
    const std::string name = FlagName(parameter.name);
    const Flag flag = std::exchange(unused[name], std::nullopt);
    if (!flag && parameter.required)
      return InvalidField(name, "is required for ", Name(distribution));
    if (!flag || !NamesTensor(*flag)) {
      const absl::Status status = Read(name, flag, ParseParameter<T>, value);
      if (status.ok() || !FindSlot(distribution, name).ok()) return status;
      return absl::InvalidArgumentError(absl::StrCat(
          status.message(), "; give a tensor as a list, such as [1, 2], or a .npy file"));
    }
    TENSORAND_ASSIGN_OR_RETURN(operands.emplace_back(), ParseOperand(distribution, name, *flag));
    return absl::OkStatus();
  };
  TENSORAND_RETURN_IF_ERROR(ForEachParameter(distribution, read));
  for (const auto& [name, flag] : unused) {
    if (flag) return InvalidField(name, "does not apply to ", Name(distribution));
  }
  return distribution;
}

}  // namespace tensorand::cli
