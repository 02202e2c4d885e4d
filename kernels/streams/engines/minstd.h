// Park and Miller's generators: each word is the one before it times a constant, mod 2^31 - 1.
#pragma once

#include <cstdint>

#include "kernels/math/portable.h"

namespace tensorand::frameworks {

inline constexpr uint32_t kMinstdModulus = 0x7FFFFFFFU;

// Both factors are below the modulus.
TENSORAND_INLINE constexpr uint32_t MinstdProduct(uint32_t a, uint32_t b) {
  const uint64_t product = uint64_t{a} * b;
  const uint32_t folded =
      (static_cast<uint32_t>(product) & kMinstdModulus) + static_cast<uint32_t>(product >> 31);
  return folded >= kMinstdModulus ? folded - kMinstdModulus : folded;
}

// The word before the first.
constexpr uint32_t MinstdSeed(uint64_t seed) {
  return seed % kMinstdModulus == 0 ? 1 : static_cast<uint32_t>(seed % kMinstdModulus);
}

}  // namespace tensorand::frameworks
