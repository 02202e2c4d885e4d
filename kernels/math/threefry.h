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

TENSORAND_INLINE ThreefryPair Threefry(ThreefryPair key, ThreefryPair counter) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array keys = {key.high, key.low, key.high ^ key.low ^ 0x1BD11BDAU};
  uint32_t x = counter.high + keys[0];
  uint32_t y = counter.low + keys[1];
  TENSORAND_UNROLL
  for (uint32_t round = 0; round < 20; ++round) {
    const int rotation = kRotations[round % 8];
    x += y;
    y = (y << rotation | y >> (32 - rotation)) ^ x;
    if (round % 4 < 3) continue;
    const uint32_t injection = round / 4 + 1;
    x += keys[injection % 3];
    y += keys[(injection + 1) % 3] + injection;
  }
  return {x, y};
}

}  // namespace tensorand
