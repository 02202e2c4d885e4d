// Threefry-2x32-20, from the same paper as Philox.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/portable.h"

namespace tensorand {

// Two words, high first: a key, a counter or a result.
struct ThreefryPair {
  TENSORAND_INLINE static ThreefryPair Of(uint64_t number) {
    return {static_cast<uint32_t>(number >> 32), static_cast<uint32_t>(number)};
  }
  TENSORAND_INLINE uint64_t Joined() const { return uint64_t{high} << 32 | low; }

  uint32_t high;
  uint32_t low;
};

#ifdef __CUDACC__
static __constant__ uint32_t opaque_one = 1;
#endif

// On a GPU it is a multiply-add, which leaves the integer unit to the rotations.
TENSORAND_INLINE uint32_t ThreefryAdd(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(opaque_one), "r"(b));
  return a;
#else
  return a + b;
#endif
}

TENSORAND_INLINE ThreefryPair Threefry(ThreefryPair key, ThreefryPair counter) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array keys = {key.high, key.low, key.high ^ key.low ^ 0x1BD11BDAU};
  uint32_t x = counter.high + keys[0];
  uint32_t y = counter.low + keys[1];
  TENSORAND_UNROLL
  for (uint32_t round = 0; round < 20; ++round) {
    const int rotation = kRotations[round % 8];
    x = ThreefryAdd(x, y);
    y = (y << rotation | y >> (32 - rotation)) ^ x;
    if (round % 4 < 3) continue;
    const uint32_t injection = round / 4 + 1;
    x = ThreefryAdd(x, keys[injection % 3]);
    y = ThreefryAdd(y, keys[(injection + 1) % 3] + injection);
  }
  return {x, y};
}

}  // namespace tensorand
