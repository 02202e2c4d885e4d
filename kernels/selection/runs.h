// The form in which every selection reaches a kernel.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/portable.h"

namespace tensorand {

inline constexpr int kMaxRank = 32;

// `count` runs of `length` consecutive positions of the row-major logical tensor. A kernel writes
// them one after another. Plain data, so that it can be an argument of a GPU kernel.
struct Runs {
  uint64_t count = 1;
  uint64_t length = 0;

  // Run j starts at scale * (base + x), where x is listed[j] if there is a list, and otherwise the
  // offset of entry first + j of a strided box, whose innermost dimension comes first.
  uint64_t scale = 1;
  uint64_t base = 0;
  const int64_t* listed = nullptr;
  uint64_t first = 0;
  int rank = 0;
  std::array<uint64_t, kMaxRank> extents{};
  std::array<uint64_t, kMaxRank> strides{};

  TENSORAND_INLINE uint64_t Start(uint64_t run) const {
    if (listed != nullptr) return scale * (base + listed[run]);
    uint64_t start = base;
    uint64_t rest = first + run;
    for (int dimension = 0; dimension + 1 < rank; ++dimension) {
      start += (rest % extents[dimension]) * strides[dimension];
      rest /= extents[dimension];
    }
    return scale * (rank > 0 ? start + rest * strides[rank - 1] : start);
  }

  // One run.
  static Runs Single(uint64_t start, uint64_t length) { return {.length = length, .base = start}; }

  // The same runs where each element is `parts` scalars side by side, as in a complex tensor.
  Runs InScalars(uint64_t parts) const {
    Runs scalars = *this;
    scalars.scale *= parts;
    scalars.length *= parts;
    return scalars;
  }
};

}  // namespace tensorand
