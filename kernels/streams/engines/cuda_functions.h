// The exponentials, powers and tangents of CUDA's maths library, over the arguments that samplers
// give them. A GPU runs these too: the library leaves some of its fusing to the compiler, and ours
// is told to fuse nothing. All but the fast ones are within 2 ULP of the true value.
#pragma once

#include <cstdint>
#include <numbers>

#include "kernels/math/elementary.h"
#include "kernels/math/portable.h"
#include "kernels/streams/engines/cuda_math.h"

namespace tensorand::frameworks {

// To the nearest whole number, or the even one. For |x| < 2^22.
template <typename Real>
TENSORAND_INLINE Real Nearest(Real x) {
  constexpr Real kShift = sizeof(Real) == 4 ? 0x1.8p23 : 0x1.8p52;
  return (x + kShift) - kShift;
}

// x * 2^n with one rounding, also where that is subnormal or infinite.
template <typename Real>
TENSORAND_INLINE Real TimesPowerOfTwo(Real x, Real n) {
  const Real half = Floor(n / 2);
  return x * PowerOfTwo(half) * PowerOfTwo(n - half);
}

// A number with twice the precision of a double.
struct TwoDoubles {
  // For |large| >= |small|.
  TENSORAND_INLINE static TwoDoubles Sum(double large, double small) {
    const double sum = large + small;
    return {sum, small + (large - sum)};
  }

  double high;
  double low;
};

inline constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56;

// __expf
TENSORAND_INLINE float CudaFastExp(float x) {
  const float power = x * std::numbers::log2e_v<float>;
  const bool is_subnormal = power < -126;
  const float root = CudaFastExp2(is_subnormal ? power / 2 : power);
  return is_subnormal ? root * root : root;
}

// __tanf, for |x| < pi / 2.
TENSORAND_INLINE float CudaFastTan(float x) {
  const SineCosine<float> angle = CudaFastSinCos(Abs(x));
  return CopySign(angle.sine * CudaFastReciprocal(angle.cosine), x);
}

// For x from 0 to 87.
TENSORAND_INLINE float CudaExp(float x) {
  const double unit = Fma(x, 0x1.77313ap-8F, 0.5F);
  const auto whole = static_cast<float>(Floor(unit * 252) - 126);
  const float rest = Fma(x, 0x1.4ae0cp-26F, Fma(x, std::numbers::log2e_v<float>, -whole));
  return CudaFastExp2(rest) * PowerOfTwo(whole);
}

TENSORAND_INLINE double CudaExp(double x) {
  const double near = Clamp(x, -745.0, 745.0);
  const double whole = Fma(near, std::numbers::log2e, 0x1.8p52) - 0x1.8p52;
  const double series =
      Polynomial(Fma(whole, -kLn2Rest, Fma(whole, -std::numbers::ln2, near)), 0x1.ade1569ce2bdfp-26,
                 0x1.28af3fca213eap-22, 0x1.71dee62401315p-19, 0x1.a01997c89eb71p-16,
                 0x1.a01a014761f65p-13, 0x1.6c16c1852b7afp-10, 0x1.1111111122322p-7,
                 0x1.55555555502a1p-5, 0x1.5555555555511p-3, 0x1.000000000000bp-1, 1.0, 1.0);
  return x <= -745 ? 0 : TimesPowerOfTwo(series, whole);
}

// log1pf(-p), for p from 0 to 1/2.
TENSORAND_INLINE float CudaLogOfComplement(float p) {
  const bool doubled = p > 0.25F;
  const float f = doubled ? 1 - 2 * p : -p;
  const float series =
      Polynomial(f, -0x1.737efp-5F, 0x1.b00024p-4F, -0x1.0ef1cp-3F, 0x1.28c8eap-3F, -0x1.54d1bap-3F,
                 0x1.995f3cp-3F, -0x1.000084p-2F, 0x1.5555ccp-2F, -0.5F);
  return Fma(f * series, f, f) - (doubled ? std::numbers::ln2_v<float> : 0);
}

// log1p(-p), for p from 0 to below 1.
TENSORAND_INLINE double CudaLogOfComplement(double p) {
  if (p >= 0x1.99999p-2) return CudaLog(1 - p);
  const double excess = p * (p / (2 - p));
  const double s = -p - excess;
  const double series =
      Polynomial(s * s, 0x1.372fb2fbe14b5p-20, 0x1.087ffceb2dc44p-18, 0x1.3b9ff890f468cp-16,
                 0x1.7457efd51baf8p-14, 0x1.c71c8de3ce825p-12, 0x1.249248fa4661fp-9,
                 0x1.99999999d70c4p-7, 0x1.5555555555462p-4);
  return Fma(s * s * series, s, -excess) - p;
}

// The logarithm inside pow, for a positive, normal x.
TENSORAND_INLINE TwoDoubles CudaLongLog(double x) {
  const auto [exponent, s, s_low] = CudaLogReduction(x);
  const double square = s * s;
  const double square_low = Fma(s, 2 * s_low, Fma(s, s, -square));
  const double cube = square * s;
  const double cube_low = Fma(square_low, s, Fma(square, s_low, Fma(square, s, -cube)));

  constexpr double kTwelfth = 1.0 / 12;
  const double series = Polynomial(
      square, 0x1.0f5ff7d2cafe2p-20, 0x1.0f5d241ad3b5ap-18, 0x1.3b20a75488a3fp-16,
      0x1.745cde4faecd5p-14, 0x1.c71c7258a578bp-12, 0x1.249249242b91p-9, 0x1.9999999999dfbp-7);
  const double rough = Fma(square, series, kTwelfth);
  const auto factor =
      TwoDoubles::Sum(rough, Fma(square, series, kTwelfth - rough) - 0x1.6a4cb00b9e7bp-59);
  const double product = factor.high * cube;
  const auto term = TwoDoubles::Sum(
      product, Fma(factor.low, cube, Fma(factor.high, cube_low, Fma(factor.high, cube, -product))));
  const auto both = TwoDoubles::Sum(s, term.high);
  const auto of_m = TwoDoubles::Sum(both.high, s_low + (term.low + both.low));

  const double high = Fma(exponent, std::numbers::ln2, of_m.high);
  const double lost = Fma(-exponent, std::numbers::ln2, high) - of_m.high;
  return TwoDoubles::Sum(high, Fma(exponent, kLn2Rest, of_m.low - lost));
}

// For x from 0 to 1, and y from 1 to infinity.
TENSORAND_INLINE double CudaPow(double x, double y) {
  if (x == 0 || x == 1) return x;
  const TwoDoubles logarithm = CudaLongLog(x);
  const double product = logarithm.high * y;
  if (product < -746) return 0;
  const auto power =
      TwoDoubles::Sum(product, Fma(logarithm.low, y, Fma(logarithm.high, y, -product)));
  const double rough = CudaExp(power.high);
  return Fma(rough, power.low, rough);
}

TENSORAND_INLINE float CudaPow(float x, float y) {
  if (x == 0 || x == 1) return x;
  const int32_t shifted = (BitCast<int32_t>(x) - 0x3F3504F3) & -(1 << 23);
  const float exponent = static_cast<float>(shifted) * 0x1p-23F;
  const auto m = BitCast<float>(BitCast<int32_t>(x) - shifted);

  // log2 x = high + low, by the same series as in double.
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  const float f = m - 1;
  const float inverse = CudaFastReciprocal(m + 1);
  const float s = 2 * f * inverse;
  const float s_low = inverse * Fma(-s, f, 2 * (f - s));
  const float series =
      s * s * Polynomial(s * s, 0x1.5865c8p-11F, 0x1.a5cfb6p-9F, 0x1.2776e6p-6F, 0x1.ec709ep-4F);
  const float rough = Fma(s, kLog2E, exponent);
  const float lost = Fma(s, 0x1.4abc68p-26F, Fma(s_low, kLog2E, Fma(s, kLog2E, exponent - rough)));
  const float rest = Fma(series, s, Fma(3 * series, s_low, lost));
  const float high = rough + rest;
  const float low = rest - (high - rough);

  const float power = high * y;
  if (power < -152) return 0;
  const float whole = Nearest(power);
  const float fraction = Fma(low, y, Fma(high, y, -power)) + (power - whole);
  return TimesPowerOfTwo(Polynomial(fraction, 0x1.3f971cp-13F, 0x1.5f0bdap-10F, 0x1.3b30acp-7F,
                                    0x1.c6af76p-5F, 0x1.ebfbd8p-3F, 0x1.62e43p-1F, 1.0F),
                         whole);
}

// For |x| up to pi / 2.
TENSORAND_INLINE double CudaTan(double x) {
  const double quarters = Nearest(x * (2 * std::numbers::inv_pi));
  const double r =
      Fma(-quarters, 0x1.b839a252049cp-104,
          Fma(-quarters, 0x1.1a62633145cp-54, Fma(-quarters, std::numbers::pi / 2, x)));
  const double series =
      r * r *
      Polynomial(r * r, 0x1.48dac2799bcb9p-17, -0x1.9757c5b27ebb1p-16, 0x1.980e90fd91e04p-15,
                 -0x1.ae2b0417d7e1dp-16, 0x1.19f5341bfba57p-14, 0x1.5e791a00f6919p-14,
                 0x1.ff2e7fadec73ap-13, 0x1.34bc1b206da62p-11, 0x1.7db18ef2f83f9p-10,
                 0x1.d6d2e7ae49fbcp-9, 0x1.226e3a816a776p-7, 0x1.664f485d2566p-6,
                 0x1.ba1ba1babf31dp-5, 0x1.11111111105d2p-3, 0x1.555555555555ep-2);
  const double near = Fma(series, r, r);
  if (quarters == 0) return near;
  const double lost = Fma(series, r, r - near);
  const double far = CopySign(CudaRefinedReciprocal(Abs(near)), -near);
  return Fma(Fma(far, lost, Fma(near, far, 1.0)), far, far);
}

}  // namespace tensorand::frameworks
