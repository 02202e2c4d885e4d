// The logarithms and sines that the frameworks take from their maths libraries, in operations that
// IEEE 754 fixes. Bit-exact results need the same coefficients, rounded in the same order.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include "kernels/math/elementary.h"
#include "kernels/math/portable.h"

namespace tensorand::frameworks {

// The sine and cosine of an angle that is `quarters` quarter turns beyond the one given.
template <typename Real>
TENSORAND_INLINE SineCosine<Real> Turned(const SineCosine<Real>& near, int32_t quarters) {
  const bool odd = (quarters & 1) != 0;
  const Real sine = odd ? near.cosine : near.sine;
  const Real cosine = odd ? near.sine : near.cosine;
  return {(quarters & 2) != 0 ? -sine : sine, ((quarters + 1) & 2) != 0 ? -cosine : cosine};
}

// Natural logarithm of a positive, normal x, with the coefficients of S. L. Moshier's Cephes,
// fused as in PyTorch's AVX2 build.
TENSORAND_INLINE float CephesLog(float x) {
  const int32_t power = (BitCast<int32_t>(x) - 0x3F3504F3) >> 23;
  const float f = BitCast<float>(BitCast<int32_t>(x) - power * (1 << 23)) - 1.0F;
  const auto exponent = static_cast<float>(power);
  const float square = f * f;
  const float series = Polynomial(f, 7.0376836292e-2F, -1.1514610310e-1F, 1.1676998740e-1F,
                                  -1.2420140846e-1F, 1.4249322787e-1F, -1.6668057665e-1F,
                                  2.0000714765e-1F, -2.4999993993e-1F, 3.3333331174e-1F);
  const float rest = Fma(square, -0.5F, Fma(series * f, square, exponent * -2.12194440e-4F));
  return Fma(exponent, 0.693359375F, f + rest);
}

// Likewise the sine and cosine of an angle from 0 to 2 pi.
TENSORAND_INLINE SineCosine<float> CephesSinCos(float angle) {
  const int32_t quarters = (static_cast<int32_t>(angle * 1.27323954473516F) + 1) >> 1;
  const auto eighths = static_cast<float>(2 * quarters);
  const float x = Fma(eighths, -3.77489497744594108e-8F,
                      Fma(eighths, -2.4187564849853515625e-4F, Fma(eighths, -0.78515625F, angle)));
  const float z = x * x;
  const float odd = Polynomial(z, -1.9515295891e-4F, 8.3321608736e-3F, -1.6666654611e-1F);
  const float even =
      Polynomial(z, 2.443315711809948e-5F, -1.388731625493765e-3F, 4.166664568298827e-2F);
  return Turned<float>({Fma(odd * z, x, x), Fma(even * z, z, z * -0.5F) + 1.0F}, quarters);
}

// Sine and cosine of an angle from 0 to 2 pi, within a few ULP of any C library's.
TENSORAND_INLINE SineCosine<double> SinCos(double angle) {
  const auto quarters = static_cast<int32_t>(Fma(angle, 2 / std::numbers::pi, 0.5));
  const double turned = quarters;
  const double x = Fma(turned, -0x1.1a62633145c07p-54, Fma(turned, -std::numbers::pi / 2, angle));
  return Turned(SinCosOctant(x * (4 / std::numbers::pi)), quarters);
}

// Sine and cosine of t * pi, for t from 0 to 2.
TENSORAND_INLINE SineCosine<double> SinCosPi(double t) {
  const auto quarters = static_cast<int32_t>(Fma(t, 2.0, 0.5));
  return Turned(SinCosOctant(Fma(t, 4.0, -2.0 * quarters)), quarters);
}

// Natural logarithm of a positive, normal x up to 1, as glibc 2.28 and later round it. The table
// is that of Arm's Optimized Routines: for 16 points c, about 1/c and ln c.
inline float GlibcLog(float x) {
  static constexpr std::array kInverses = {
      0x1.661ec79f8f3bep+0, 0x1.571ed4aaf883dp+0, 0x1.49539f0f010b0p+0, 0x1.3c995b0b80385p+0,
      0x1.30d190c8864a5p+0, 0x1.25e227b0b8ea0p+0, 0x1.1bb4a4a1a343fp+0, 0x1.12358f08ae5bap+0,
      0x1.0953f419900a7p+0, 0x1.0000000000000p+0, 0x1.e608cfd9a47acp-1, 0x1.ca4b31f026aa0p-1,
      0x1.b2036576afce6p-1, 0x1.9c2d163a1aa2dp-1, 0x1.886e6037841edp-1, 0x1.767dcf5534862p-1};
  static constexpr std::array kLogs = {
      -0x1.57bf7808caadep-2, -0x1.2bef0a7c06ddbp-2, -0x1.01eae7f513a67p-2, -0x1.b31d8a68224e9p-3,
      -0x1.6574f0ac07758p-3, -0x1.1aa2bc79c8100p-3, -0x1.a4e76ce8c0e5ep-4, -0x1.1973c5a611cccp-4,
      -0x1.252f438e10c1ep-5, 0x0.0000000000000p+0,  0x1.aa5aa5df25984p-5,  0x1.c5e53aa362eb4p-4,
      0x1.526e57720db08p-3,  0x1.bc2860d224770p-3,  0x1.1058bc8a07ee1p-2,  0x1.4043057b6ee09p-2};
  const int32_t centred = BitCast<int32_t>(x) - 0x3F330000;
  const int32_t power = centred >> 23;
  const int32_t point = (centred >> 19) & 15;
  const double mantissa = BitCast<float>(BitCast<int32_t>(x) - power * (1 << 23));
  const double r = Fma(mantissa, kInverses[point], -1.0);
  const double series =
      Fma(-0x1.00ea348b88334p-2, r * r, Fma(0x1.5575b0be00b6ap-2, r, -0x1.ffffef20a4123p-2));
  const double coarse = Fma(static_cast<double>(power), std::numbers::ln2, kLogs[point]);
  return static_cast<float>(Fma(series, r * r, coarse + r));
}

}  // namespace tensorand::frameworks
