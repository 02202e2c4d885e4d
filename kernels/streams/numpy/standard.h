// NumPy's standard uniforms, normals and exponentials, which its other distributions are made of.
// Generator has them in float too.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/math/elementary.h"
#include "kernels/streams/engines/glibc_math.h"
#include "kernels/streams/engines/pcg.h"
#include "kernels/streams/numpy/legacy_engine.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

template <typename Engine>
inline constexpr bool kIsLegacy = std::is_same_v<Engine, LegacyEngine>;

// In [0, 1), from one word of a PCG64 or two of a twister.
TENSORAND_INLINE double Fraction(const uint64_t* words) {
  return DoubleFrom53Bits(words[0] >> 11) * 0x1p-53;
}

TENSORAND_INLINE double Fraction(const uint32_t* words) {
  return (static_cast<int32_t>(words[0] >> 5) * 0x1p26 + static_cast<int32_t>(words[1] >> 6)) *
         0x1p-53;
}

template <typename Real = double, typename Engine>
TENSORAND_INLINE Real NextFraction(Engine& engine) {
  if constexpr (sizeof(Real) == 4) {
    return static_cast<float>(engine.NextHalf() >> 8) * 0x1p-24F;
  } else if constexpr (kIsLegacy<Engine>) {
    const int64_t high = engine.NextHalf() >> 5;
    return static_cast<double>(high << 26 | engine.NextHalf() >> 6) * 0x1p-53;
  } else {
    return static_cast<double>(static_cast<int64_t>(engine.Next() >> 11)) * 0x1p-53;
  }
}

template <typename Real = double>
Real NextNormal(Pcg64& engine);
template <typename Real = double>
Real NextNormal(LegacyEngine& engine);

template <typename Real = double>
Real NextExponential(Pcg64& engine);
template <typename Real = double>
Real NextExponential(LegacyEngine& engine) {
  return -glibc::Log(1 - NextFraction(engine));
}

// These fill at most kLongestTile. In portable arithmetic, their logarithms are ours.
void FillFractions(Pcg64& engine, std::span<double> out);
void FillFractions(Pcg64& engine, std::span<float> out);
void FillFractions(LegacyEngine& engine, std::span<double> out);

template <typename Real>
void FillNormals(Pcg64& engine, std::span<Real> out, Arithmetic arithmetic);
void FillNormals(LegacyEngine& engine, std::span<double> out, Arithmetic arithmetic);

template <typename Real>
void FillExponentials(Pcg64& engine, std::span<Real> out, Arithmetic arithmetic);
void FillExponentials(LegacyEngine& engine, std::span<double> out, Arithmetic arithmetic);

}  // namespace tensorand::frameworks
