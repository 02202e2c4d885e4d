// Logarithm, exponential, sine, cosine and the normal quantile, with the same bits everywhere. The
// errors stated here are checked by elementary_test.cc.
#pragma once

#include <cstdint>

#include "kernels/math/portable.h"

namespace tensorand {

// Minus the natural logarithm of a positive, normal, finite x, which is what samplers take the
// root of. Error below 1 ULP.
TENSORAND_INLINE float MinusLog(float x) {
  // x = 2^exponent * (1 - f), with 1 - f between sqrt(1/2) and sqrt(2). `shifted` is exponent *
  // 2^23.
  const int32_t shifted = (BitCast<int32_t>(x) - 0x3F3504F3) & -(1 << 23);
  const float f = 1.0F - BitCast<float>(BitCast<int32_t>(x) - shifted);
  const float series =
      Polynomial(f, 0x1.3a4ff6p-4F, 0x1.048f72p-3F, 0x1.0cda32p-3F, 0x1.22ea5ap-3F, 0x1.548382p-3F,
                 0x1.99a012p-3F, 0x1.00020cp-2F, 0x1.555554p-2F, 0x1.fffffep-2F);
  return Fma(static_cast<float>(shifted), -0x1.62e430p-24F, Fma(series * f, f, f));
}

// The P for which 2 atanh(s) = 2s + s^3 P(s^2), given z = s^2, for |s| <= 0.1715.
TENSORAND_INLINE double AtanhSeries(double z) {
  return Polynomial(z, 0x1.2b584aae78a57p-3, 0x1.39fe606542ddep-3, 0x1.7462b4ab2ef6bp-3,
                    0x1.c71c62e5800a1p-3, 0x1.2492492df148dp-2, 0x1.99999999952e2p-2,
                    0x1.5555555555558p-1);
}

// Natural logarithm of a positive, normal, finite x. Error below 1.5 ULP.
TENSORAND_INLINE double Log(double x) {
  constexpr uint64_t kOne = 0x3FF0000000000000U;
  const uint64_t biased = (BitCast<uint64_t>(x) + (kOne - 0x3FE6A09E667F3BCDU)) >> 52;
  const double exponent = DoubleFrom52Bits(biased) - 1023.0;
  const double f = BitCast<double>(BitCast<uint64_t>(x) - (biased << 52) + kOne) - 1.0;
  // ln(1 + f) = 2 atanh(s), and 2s = f - s f.
  const double s = f / (2.0 + f);
  const double z = s * s;
  return Fma(exponent, 0x1.62e42fefa39efp-1, Fma(s, Fma(AtanhSeries(z), z, -f), f));
}

TENSORAND_INLINE double MinusLog(double x) { return -Log(x); }

// -ln(1 - x), for 0 <= x < 1, also where 1 - x would round. Error below 3 ULP.
template <typename Real>
TENSORAND_INLINE Real MinusLogOfComplement(Real x) {
  const Real rest = 1 - x;
  return MinusLog(rest) + (x - (1 - rest)) / rest;
}

// 2^n, for a whole number n that is the exponent of a normal number.
template <typename Real>
TENSORAND_INLINE Real PowerOfTwo(Real n) {
  constexpr int kFraction = sizeof(Real) == 4 ? 23 : 52;
  constexpr Real kBias = sizeof(Real) == 4 ? 0x1p23 + 127 : 0x1p52 + 1023;
  return BitCast<Real>(BitCast<WordOf<Real>>(n + kBias) << kFraction);
}

// e^x for any x but NaN. It underflows gradually, and overflows to infinity. Error below 1.5 ULP.
template <typename Real>
TENSORAND_INLINE Real Exp(Real x) {
  constexpr bool kSingle = sizeof(Real) == 4;
  constexpr Real kFar = kSingle ? 150 : 1000;
  constexpr Real kLn2 = kSingle ? 0x1.62e430p-1 : 0x1.62e42fefa39efp-1;
  constexpr Real kLn2Rest = kSingle ? -0x1.05c61p-29 : 0x1.abc9e3b39803fp-56;
  x = Clamp(x, -kFar, kFar);
  const Real k = Floor(Fma(x, static_cast<Real>(0x1.71547652b82fep0), Real{0.5}));
  const Real r = Fma(k, -kLn2Rest, Fma(k, -kLn2, x));
  Real series;
  if constexpr (kSingle) {
    series =
        Polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F);
  } else {
    series = Polynomial(r, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                        1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                        1.0 / 6, 0.5, 1.0, 1.0);
  }
  const Real half = Floor(k / 2);
  return series * PowerOfTwo(half) * PowerOfTwo(k - half);
}

template <typename Real>
struct SineCosine {
  Real sine;
  Real cosine;
};

// Sine and cosine of t * pi/4, for |t| <= 1. Error below 2 ULP.
TENSORAND_INLINE SineCosine<float> SinCosOctant(float t) {
  const float z = t * t;
  return {t * Polynomial(z, -0x1.2d9b40p-15F, 0x1.465ec4p-9F, -0x1.4abbbap-4F, 0x1.921fb6p-1F),
          Polynomial(z, 0x1.db6492p-19F, -0x1.55cb98p-12F, 0x1.03c1eap-6F, -0x1.3bd3ccp-2F, 1.0F)};
}

// Sine and cosine of t * pi/4, for |t| <= 1. Error below 2 ULP.
TENSORAND_INLINE SineCosine<double> SinCosOctant(double t) {
  const double z = t * t;
  return {t * Polynomial(z, 0x1.e3f38399551bfp-38, -0x1.e30071afc3e59p-30, 0x1.50782fda12d96p-22,
                         -0x1.32d2cce2e5b19p-15, 0x1.466bc677587f8p-9, -0x1.4abbce625be41p-4,
                         0x1.921fb54442d18p-1),
          Polynomial(z, -0x1.b2f3eb054afcdp-42, 0x1.f9ce245cada0bp-34, -0x1.a6d1eef479be1p-26,
                     0x1.e1f5068688d5bp-19, -0x1.55d3c7e3cb241p-12, 0x1.03c1f081b5ac0p-6,
                     -0x1.3bd3cc9be45dep-2, 1.0)};
}

// The z at which the standard normal distribution function is p, which is sqrt(2) erfinv(2p - 1),
// for 2^-35 <= p < 1. Error below 6 ULP.
TENSORAND_INLINE float NormalQuantile(float p) {
  const float r = Sqrt(MinusLog(Fma(-p, p, p))) - 3.0F;
  return (p - 0.5F) * Polynomial(r, 0x1.432196p-20F, -0x1.84b53ap-18F, -0x1.db4d7ap-17F,
                                 0x1.9961p-14F, 0x1.038b92p-16F, -0x1.5a581ep-11F, 0x1.4877e4p-11F,
                                 0x1.f27d9p-10F, -0x1.288fa2p-8F, 0x1.86c9a2p-10F, 0x1.3fc3c6p-7F,
                                 -0x1.a6cc2cp-6F, 0x1.25ccep-5F, -0x1.833eaap-6F, -0x1.19109p-5F,
                                 0x1.87d0fap+1F, 0x1.d54cf2p+2F);
}

// The same in double.
// p is given twice so that it is precise everywhere: centre = p - 1/2, and tail = min(p, 1 - p),
// which must be a normal number. Error below 8 ULP.
//
// The coefficients are those of M. J. Wichura, Algorithm AS 241, Applied Statistics 37 (1988).
TENSORAND_INLINE double NormalQuantile(double centre, double tail) {
  const double c = Fma(-centre, centre, 0.180625);
  double numerator = centre * Polynomial(c, 2509.0809287301227, 33430.57558358813, 67265.7709270087,
                                         45921.95393154987, 13731.69376550946, 1971.5909503065513,
                                         133.14166789178438, 3.3871328727963665);
  double denominator =
      Polynomial(c, 5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
                 5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0);
  if (Abs(centre) > 0.425) {
    const double r = Sqrt(MinusLog(tail));
    if (r <= 5.0) {
      numerator = Polynomial(r - 1.6, 0.0007745450142783414, 0.022723844989269184,
                             0.2417807251774506, 1.2704582524523684, 3.6478483247632045,
                             5.769497221460691, 4.630337846156546, 1.4234371107496835);
      denominator = Polynomial(r - 1.6, 1.0507500716444169e-09, 0.0005475938084995345,
                               0.015198666563616457, 0.14810397642748008, 0.6897673349851,
                               1.6763848301838038, 2.053191626637759, 1.0);
    } else {
      numerator = Polynomial(r - 5.0, 2.0103343992922881e-07, 2.7115555687434876e-05,
                             0.0012426609473880784, 0.026532189526576124, 0.29656057182850487,
                             1.7848265399172913, 5.463784911164114, 6.657904643501103);
      denominator = Polynomial(r - 5.0, 2.0442631033899397e-15, 1.421511758316446e-07,
                               1.8463183175100548e-05, 0.0007868691311456133, 0.014875361290850615,
                               0.1369298809227358, 0.599832206555888, 1.0);
    }
    numerator = centre < 0 ? -numerator : numerator;
  }
  return numerator / denominator;
}

}  // namespace tensorand
