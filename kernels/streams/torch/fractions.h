// How PyTorch's CPU generator turns its words into fractions and normals.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>
#include <optional>
#include <utility>

#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks {

template <typename Real>
inline constexpr int kWordsOf = sizeof(Real) / sizeof(uint32_t);

// In [0, 1), from the low bits.
template <typename Real>
TENSORAND_INLINE Real TorchFraction(const uint32_t* words) {
  if constexpr (kWordsOf<Real> == 1) {
    return static_cast<float>(static_cast<int32_t>(words[0] & 0xFFFFFFU)) * 0x1p-24F;
  } else {
    return DoubleFrom53Bits(Joined(words) & ((uint64_t{1} << 53) - 1)) * 0x1p-53;
  }
}

// Box and Muller's pair of standard normals.
template <typename Real>
TENSORAND_INLINE SineCosine<Real> TorchNormalPair(Real for_radius, Real for_angle) {
  constexpr auto kTurn = static_cast<Real>(2 * std::numbers::pi);
  Real logarithm;
  SineCosine<Real> direction;
  if constexpr (kWordsOf<Real> == 1) {
    logarithm = CephesLog(1 - for_radius);
    direction = CephesSinCos(kTurn * for_angle);
  } else {
    logarithm = Log(1 - for_radius);
    direction = SinCos(kTurn * for_angle);
  }
  const Real radius = Sqrt(-2 * logarithm);
  return {radius * direction.sine, radius * direction.cosine};
}

template <typename Generator>
TENSORAND_INLINE double NextTorchFraction(Generator& generator) {
  const std::array<uint32_t, 2> words = {generator.twister.Next(), generator.twister.Next()};
  return TorchFraction<double>(words.data());
}

template <typename Generator>
TENSORAND_INLINE double NextTorchNormal(Generator& generator) {
  if (const std::optional<double> spare = std::exchange(generator.spare_normal, std::nullopt)) {
    return *spare;
  }
  const double for_angle = NextTorchFraction(generator);
  const auto pair = TorchNormalPair(NextTorchFraction(generator), for_angle);
  generator.spare_normal = pair.sine;
  return pair.cosine;
}

}  // namespace tensorand::frameworks
