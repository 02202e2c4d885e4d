#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/philox.h"

namespace tensorand {

// PhiloxBlocks reads and writes up to the next multiple of this many blocks.
inline constexpr size_t kPhiloxPadding = 8;

// Writes, for each i < count, the 16 bytes of Philox(key, lows[i], high), with the best
// instructions that the CPU has.
void PhiloxBlocks(const PhiloxKey& key, const uint64_t* lows, uint64_t high, size_t count,
                  void* out);

// The same for Philox(key, low, highs[i]).
void PhiloxBlocks(const PhiloxKey& key, uint64_t low, const uint64_t* highs, size_t count,
                  void* out);

}  // namespace tensorand
