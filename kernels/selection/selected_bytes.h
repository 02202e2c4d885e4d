#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/selection/region.h"

namespace tensorand {

// Refused if they cannot be counted in 63 bits.
inline absl::StatusOr<int64_t> SelectedBytes(const Region& region, DType dtype) {
  int64_t bytes = 0;
  if (!__builtin_mul_overflow(region.size(), SizeOf(dtype), &bytes)) return bytes;
  return InvalidField("shape", ToString(region.shape()), " in ", Name(dtype),
                      " is above the limit of 2^63 bytes; select a part of it");
}

}  // namespace tensorand
