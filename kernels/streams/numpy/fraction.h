// NumPy's doubles in [0, 1), from one word of a PCG64 or two of a twister.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/elementary.h"

namespace tensorand::frameworks {

TENSORAND_INLINE double Fraction(const uint64_t* words) {
  return DoubleFrom53Bits(words[0] >> 11) * 0x1p-53;
}

TENSORAND_INLINE double Fraction(const uint32_t* words) {
  return (static_cast<int32_t>(words[0] >> 5) * 0x1p26 + static_cast<int32_t>(words[1] >> 6)) *
         0x1p-53;
}

// For a scalar sampler. Either engine's Next gives 64 bits, and a twister's first word is on top.
template <typename Engine>
double NextFraction(Engine& engine) {
  const uint64_t bits = engine.Next();
  if constexpr (sizeof(typename Engine::Word) == 8) return Fraction(&bits);
  const std::array words = {static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits)};
  return Fraction(words.data());
}

}  // namespace tensorand::frameworks
