#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/math/portable.h"
#include "kernels/selection/runs.h"

namespace tensorand {

// Overwrites the elements of filled runs that lie on a diagonal. Each write is independent, so a
// GPU does them all at once.
struct DiagonalPatch {
  uint64_t count;
  uint64_t spacing;
  uint64_t element_size;
  std::array<std::byte, 16> element;

  // No run holds more diagonal positions than this.
  TENSORAND_INLINE uint64_t MostHits(const Runs& runs) const {
    return (runs.length - 1) / spacing + 1;
  }

  // Writes the run's diagonal position number `hit`. False if the run has no such position.
  TENSORAND_INLINE bool Write(const Runs& runs, uint64_t run, uint64_t hit, std::byte* out) const {
    const uint64_t start = runs.Start(run);
    const uint64_t k = (start + spacing - 1) / spacing + hit;
    if (k >= count || k * spacing >= start + runs.length) return false;
    std::byte* target = out + (run * runs.length + k * spacing - start) * element_size;
    for (uint64_t i = 0; i < element_size; ++i) target[i] = element[i];
    return true;
  }

  void WriteAll(const Runs& runs, std::byte* out) const {
    for (uint64_t run = 0; run < runs.count; ++run) {
      for (uint64_t hit = 0; Write(runs, run, hit, out);) ++hit;
    }
  }
};

}  // namespace tensorand
