// Arithmetic as Paddle's wheels, and the older functions of glibc, are compiled: with nothing
// fused.
#pragma once

#include "kernels/math/portable.h"

namespace tensorand::frameworks {

// Horner's rule, highest coefficient first.
template <typename Real, typename... Rest>
TENSORAND_INLINE Real UnfusedPolynomial(Real x, double highest, Rest... rest) {
  auto sum = static_cast<Real>(highest);
  ((sum = sum * x + static_cast<Real>(rest)), ...);
  return sum;
}

// log1pf(-p), for p from 0 to 1/2, as glibc rounds it up to 2.40. The coefficients are fdlibm's.
TENSORAND_INLINE float GlibcLogOfComplement(float p) {
  if (p < 0x1p-29F) return -p;
  const bool doubled = p > 0x1.2bec3ep-2F;
  const float rest = 1 - p;
  const float f = doubled ? 2 * rest - 1 : -p;
  const float half_square = 0.5F * f * f;
  const float s = f / (2 + f);
  const float series =
      s * s *
      UnfusedPolynomial(s * s, 0x1.2f112ep-3F, 0x1.39a09ep-3F, 0x1.746650p-3F, 0x1.c71c52p-3F,
                        0x1.24924ap-2F, 0x1.99999ap-2F, 0x1.555556p-1F);
  const float small = s * (half_square + series);
  if (!doubled) return f - (half_square - small);
  const float lost = (-p - (rest - 1)) / rest;
  return -0x1.62e3p-1F - ((half_square - (small + (lost - 0x1.2fefa2p-17F))) - f);
}

}  // namespace tensorand::frameworks
