// A distribution as the wire and the files have it. proto/ checks that its messages agree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_replace.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// Of states, recipes and exported namespaces.
inline constexpr uint32_t kFormatVersion = 1;

inline absl::Status CheckFormatVersion(uint32_t version) {
  if (version == kFormatVersion) return absl::OkStatus();
  if (version == 0) return InvalidField("format_version", "is required, and is ", kFormatVersion);
  return InvalidField("format_version", version, " is newer than this release of Tensorand, ",
                      "which reads version ", kFormatVersion);
}

// Its field in TensorSpec.
inline int FieldNumberOf(const Distribution& distribution) {
  constexpr int kFirst = 8;
  return kFirst + static_cast<int>(distribution.index());
}
inline std::string FieldNameOf(const Distribution& distribution) {
  return absl::StrReplaceAll(Name(distribution), {{"-", "_"}});
}

// The end of a range is saved as the last integer in it: unsigned, if it is beyond int64.
inline constexpr std::string_view kInclusiveUnsigned = "_inclusive_unsigned";

// They are saved in the order of their parameters, which must all exist.
inline void SortOperands(TensorSpec& tensor) {
  std::ranges::sort(tensor.operands, {}, [&](const Operand& operand) {
    return FindSlot(tensor.distribution, operand.parameter)->index;
  });
}

struct SavedParameter {
  int number;
  std::string_view name;
  std::string_view suffix;
  std::variant<double, bool, int64_t, uint64_t> value;
};

// Visits those that are not tensors.
template <typename Visitor>
void ForEachSavedParameter(const TensorSpec& tensor, const Visitor& visit) {
  int number = 0;
  const auto save = [&]<typename D, typename T>(const Parameter<D, T>& parameter, const T& value) {
    ++number;
    const auto is_this = [&](const Operand& operand) {
      return operand.parameter == OperandName<T>(parameter.name);
    };
    if (std::ranges::any_of(tensor.operands, is_this)) return absl::OkStatus();
    if constexpr (kIsRangeEnd<T>) {
      const uint64_t last = absl::Int128Low64(value - 1);
      visit(value - 1 > INT64_MAX
                ? SavedParameter{number + 1, parameter.name, kInclusiveUnsigned, last}
                : SavedParameter{number, parameter.name, kInclusive, static_cast<int64_t>(last)});
    } else if (!std::isinf(static_cast<double>(value)) || value != D{}.*parameter.member) {
      // JSON has no number for an infinity, so one that is the default is left out.
      visit(SavedParameter{number, parameter.name, "", value});
    }
    return absl::OkStatus();
  };
  ForEachParameter(tensor.distribution, save).IgnoreError();
}

}  // namespace tensorand
