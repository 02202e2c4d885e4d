// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3",
// 2011), one block at a time. cpu/philox_blocks.h computes many at once.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/portable.h"

namespace tensorand {

inline constexpr int kPhiloxRounds = 10;
inline constexpr uint32_t kPhiloxMultiplier0 = 0xD2511F53U;
inline constexpr uint32_t kPhiloxMultiplier1 = 0xCD9E8D57U;

using PhiloxBlock = std::array<uint32_t, 4>;

// The key of every round, worked out once so that kernels read them as constants.
struct PhiloxKey {
  explicit constexpr PhiloxKey(uint64_t seed = 0) {
    for (uint32_t round = 0; round < kPhiloxRounds; ++round) {
      low[round] = static_cast<uint32_t>(seed) + round * 0x9E3779B9U;
      high[round] = static_cast<uint32_t>(seed >> 32) + round * 0xBB67AE85U;
    }
  }

  std::array<uint32_t, kPhiloxRounds> low{};
  std::array<uint32_t, kPhiloxRounds> high{};
};

// The block whose 128-bit counter has the halves `low` and `high`.
template <int kRounds = kPhiloxRounds>
TENSORAND_INLINE PhiloxBlock Philox(const PhiloxKey& key, uint64_t low, uint64_t high) {
  PhiloxBlock w = {static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32),
                   static_cast<uint32_t>(high), static_cast<uint32_t>(high >> 32)};
  for (int round = 0; round < kRounds; ++round) {
    const uint64_t first = uint64_t{kPhiloxMultiplier0} * w[0];
    const uint64_t second = uint64_t{kPhiloxMultiplier1} * w[2];
    w = {static_cast<uint32_t>(second >> 32) ^ w[1] ^ key.low[round], static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ w[3] ^ key.high[round], static_cast<uint32_t>(first)};
  }
  return w;
}

}  // namespace tensorand
