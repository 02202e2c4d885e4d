// How a distribution declares and checks its parameters.
#pragma once

#include <cmath>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/dtype.h"

namespace tensorand {

// A member of the distribution D. Its name is also that of its flag and of its field on the wire,
// and its default is the member's own.
//
// T is double, int64_t or absl::int128. The last is for the end of a range of integers: the wire
// carries the integer before it, as NAME_inclusive.
template <typename D, typename T>
struct Parameter {
  std::string_view name;
  T D::* member;
  std::string_view help;
  bool required = false;
};

template <typename D, typename T, typename... Rest>
Parameter(const char*, T D::*, Rest...) -> Parameter<D, T>;

inline absl::Status CheckFinite(std::string_view field, double value, DType dtype) {
  if (!std::isfinite(value)) return InvalidField(field, "must be finite, not ", Shortest(value));
  if (std::abs(value) > LargestFinite(dtype)) {
    return InvalidField(field, Shortest(value), " is beyond the range of ", Name(dtype));
  }
  return absl::OkStatus();
}

inline absl::Status NoValueBetween(double low, double high, DType dtype) {
  return InvalidField("high", Name(dtype), " has no value between ", Shortest(low), " and ",
                      Shortest(high));
}

}  // namespace tensorand
