// How a distribution declares and checks its parameters.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/dtype.h"

namespace tensorand {

// A member of the distribution D. Its name is also that of its flag and of its field on the wire,
// and its default is the member's own.
//
// T is double, bool, int64_t or absl::int128. The last is for the end of a range of integers: the
// wire carries the integer before it, as NAME_inclusive.
template <typename D, typename T>
struct Parameter {
  std::string_view name;
  T D::* member;
  std::string_view help;
  bool required = false;
  bool may_be_tensor = true;
};

template <typename T>
inline constexpr bool kIsRangeEnd = std::is_same_v<T, absl::int128>;

inline constexpr std::string_view kInclusive = "_inclusive";

// What a parameter of type T is called as an operand, on the wire and in a file.
template <typename T>
std::string OperandName(std::string_view parameter) {
  return absl::StrCat(parameter, kIsRangeEnd<T> ? kInclusive : "");
}

// A parameter that cannot vary by element.
template <typename D, typename T>
constexpr Parameter<D, T> Setting(const char* name, T D::* member, const char* help) {
  return {.name = name, .member = member, .help = help, .may_be_tensor = false};
}

template <typename D, typename T, typename... Rest>
Parameter(const char*, T D::*, Rest...) -> Parameter<D, T>;

// How a distribution with a parameter that is read a row at a time lays it over the tensor.
enum class RowForm : uint8_t {
  kNone,
  kAligned,  // it is broadcast to the shape, and an element depends on its whole row
  kOwn,  // its last dimension is its own, and the others are broadcast to all but the shape's last
};

template <typename D>
inline constexpr RowForm kRowFormOf = RowForm::kNone;

inline constexpr int64_t kLongestRow = int64_t{1} << 22;

inline absl::Status CheckFinite(std::string_view field, double value, DType dtype) {
  if (!std::isfinite(value)) return InvalidField(field, "must be finite, not ", Shortest(value));
  if (std::abs(value) > LargestFinite(dtype)) {
    return InvalidField(field, Shortest(value), " is beyond the range of ", Name(dtype));
  }
  return absl::OkStatus();
}

inline absl::Status CheckPositive(std::string_view field, double value) {
  if (value > 0 && std::isfinite(value)) return absl::OkStatus();
  return InvalidField(field, "must be positive and finite, not ", Shortest(value));
}

inline absl::Status CheckNotNegative(std::string_view field, double value) {
  if (value >= 0 && std::isfinite(value)) return absl::OkStatus();
  return InvalidField(field, "must be finite and not negative, but is ", Shortest(value));
}

// `reach` is the largest magnitude that a value can have.
inline absl::Status CheckReach(std::string_view field, double reach, DType dtype) {
  if (reach <= LargestFinite(dtype)) return absl::OkStatus();
  return InvalidField(field, "values up to ", reach, " overflow ", Name(dtype));
}

inline absl::Status NoValueBetween(double low, double high, DType dtype) {
  return InvalidField("high", Name(dtype), " has no value between ", Shortest(low), " and ",
                      Shortest(high));
}

}  // namespace tensorand
