// The functions of CUDA's maths library that the frameworks' samplers call. A GPU runs the real
// ones. A CPU follows their operations, over the arguments that samplers give them, to the same
// bits.
#pragma once

#include <cstdint>
#include <numbers>

#include "kernels/math/elementary.h"
#include "kernels/math/portable.h"
#include "kernels/streams/engines/library_math.h"

#ifndef __CUDA_ARCH__
#include "kernels/streams/engines/cuda_circuits.h"
#endif

namespace tensorand::frameworks {

#ifdef __CUDA_ARCH__

TENSORAND_INLINE float CudaLog(float x) { return logf(x); }
TENSORAND_INLINE double CudaLog(double x) { return log(x); }
TENSORAND_INLINE float CudaFastLog2(float x) { return __log2f(x); }
TENSORAND_INLINE float CudaFastInverseRoot(float x) { return rsqrtf(x); }
TENSORAND_INLINE double CudaErfcInverse(double x) { return erfcinv(x); }

TENSORAND_INLINE float CudaFastExp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

TENSORAND_INLINE float CudaFastReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

TENSORAND_INLINE double CudaFastReciprocal(double x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

TENSORAND_INLINE SineCosine<float> CudaFastSinCos(float radians) {
  SineCosine<float> result;
  __sincosf(radians, &result.sine, &result.cosine);
  return result;
}

TENSORAND_INLINE SineCosine<double> CudaSinCosPi(double t) {
  SineCosine<double> result;
  sincospi(t, &result.sine, &result.cosine);
  return result;
}

#else

inline float CudaFastExp2(float x) { return x < -126 ? 0 : circuit::Exp2(x); }
inline float CudaFastReciprocal(float x) { return circuit::Reciprocal(x); }
inline double CudaFastReciprocal(double x) { return circuit::Reciprocal(x); }

#endif

// One step of third order brings the approximation to full precision.
TENSORAND_INLINE double CudaRefinedReciprocal(double x) {
  const double rough = CudaFastReciprocal(x);
  const double error = Fma(-x, rough, 1.0);
  return Fma(Fma(error, error, error), rough, rough);
}

// A positive, normal x is 2^exponent m, where m is near 1, and ln m = s + s^3 P(s^2).
struct CudaLogReduction {
  TENSORAND_INLINE explicit CudaLogReduction(double x) {
    constexpr uint64_t kOne = 0x3FF0000000000000U;
    const uint64_t biased = (BitCast<uint64_t>(x) + (kOne - 0x3FE6A09F00000000U)) >> 52;
    const auto m = BitCast<double>(BitCast<uint64_t>(x) - (biased << 52) + kOne);
    const double f = m - 1;
    const double inverse = CudaRefinedReciprocal(m + 1);
    exponent = DoubleFrom52Bits(biased) - 1023;
    s = Fma(f, inverse, f * inverse);
    s_low = inverse * Fma(-s, f, 2 * (f - s));
  }

  double exponent;
  double s;  // with s_low, 2 (m - 1) / (m + 1)
  double s_low;
};

#ifndef __CUDA_ARCH__

namespace circuit {

inline double RefinedInverseRoot(double x) {
  const double rough = InverseRoot(x);
  const double error = Fma(x, -(rough * rough), 1.0);
  return Fma(Fma(0.375, error, 0.5), error * rough, rough);
}

// The shorter logarithm inside erfcinv, which reduces its argument to [1/2, 2).
inline double RoughLog(double x) {
  constexpr uint64_t kEvenExponent = uint64_t{0x7FE} << 52;
  const double exponent = DoubleFrom52Bits((BitCast<uint64_t>(x) & kEvenExponent) >> 52) - 1022;
  const auto m = BitCast<double>((BitCast<uint64_t>(x) & ~kEvenExponent) | uint64_t{0x3FE} << 52);
  const double inverse = CudaRefinedReciprocal(m + 1);
  const double first = (m - 1) * inverse;
  const double s = Fma(Fma(-first, m - 1, Fma(-2.0, first, m - 1)), inverse, first);
  const double series = Polynomial(s * s, 0x1.5c5c218c775c9p-4, 0x1.55cf59cdc5d89p-5,
                                   0x1.efd18cf6ebb9cp-5, 0x1.10682edcb8d1bp-4, 0x1.3b1dd3ac7fc96p-4,
                                   0x1.745cb459b54a6p-4, 0x1.c71c741a0669fp-4, 0x1.249249209112ep-3,
                                   0x1.99999999a06c1p-3, 0x1.5555555555535p-2);
  return Fma(exponent, std::numbers::ln2, 2 * Fma(s * s * series, s, s));
}

}  // namespace circuit

inline float CudaLog(float x) {
  const int32_t shifted = (BitCast<int32_t>(x) - 0x3F2AAAAB) & -(1 << 23);
  const float f = BitCast<float>(BitCast<int32_t>(x) - shifted) - 1;
  const float series =
      Polynomial(f, -0x1.0aa04ep-3F, 0x1.2073ecp-3F, -0x1.f19b98p-4F, 0x1.1e52aap-3F,
                 -0x1.55b172p-3F, 0x1.99da16p-3F, -0x1.fffe44p-3F, 0x1.5554fp-2F, -0x1p-1F);
  return Fma(static_cast<float>(shifted) * 0x1p-23F, std::numbers::ln2_v<float>,
             Fma(f * series, f, f));
}

inline double CudaLog(double x) {
  const auto [exponent, s, s_low] = CudaLogReduction(x);
  const double series =
      Polynomial(s * s, 0x1.1380b3ae80f1ep-20, 0x1.0ee258b7a8b04p-18, 0x1.3b2669f02676fp-16,
                 0x1.745cba9ab0956p-14, 0x1.c71c72d1b5154p-12, 0x1.24924923be72dp-9,
                 0x1.999999999a3c4p-7, 0x1.5555555555554p-4);
  const double rest = Fma(s * s * series, s, s_low);
  const double high = Fma(exponent, std::numbers::ln2, s);
  const double lost = Fma(-exponent, std::numbers::ln2, high) - s;
  return high + Fma(exponent, 0x1.abc9e3b39803fp-56, rest - lost);
}

inline float CudaFastLog2(float x) { return circuit::Log2(x); }
inline float CudaFastInverseRoot(float x) { return circuit::InverseRoot(x); }

inline SineCosine<float> CudaFastSinCos(float radians) {
  const int32_t steps = circuit::StepsOf(radians);
  return circuit::SinCos(steps, circuit::SegmentsAt(circuit::SegmentOf(steps)));
}

// For t from 0 to 2.
inline SineCosine<double> CudaSinCosPi(double t) {
  const double quarters = (2 * t + 0x1p52) - 0x1p52;  // to the nearest, or even
  const double near = Fma(-quarters, 0.5, t);
  const double x = Fma(near, std::numbers::pi, near * 0x1.1a62633145c07p-53);
  const double even =
      Polynomial(x * x, -0x1.8ff8320fd8164p-37, 0x1.1eea7c1ef8528p-29, -0x1.27e4f8e06e6d9p-22,
                 0x1.a01a019ddbce9p-16, -0x1.6c16c16c15d47p-10, 0x1.5555555555551p-5, -0.5, 1.0);
  const double odd =
      Polynomial(x * x, 0x1.5db65f9785ebap-33, -0x1.ae5f12cb0d246p-26, 0x1.71de369ace392p-19,
                 -0x1.a01a019db62a1p-13, 0x1.1111111110818p-7, -0x1.5555555555554p-3, 0.0);
  const auto turned = Turned<double>({Fma(odd, x, x), even}, static_cast<int32_t>(quarters));
  return {turned.sine + 0.0, turned.cosine + 0.0};
}

// For x from 1e-30 to 1.9.
inline double CudaErfcInverse(double x) {
  const double centre = Polynomial(
      -3.125 - circuit::RoughLog((2 - x) * x), -0x1.135d2e746e627p-68, -0x1.8ddf93324d327p-63,
      0x1.7b83eef0b7c9fp-60, 0x1.9ba72cd589b91p-57, -0x1.33689090a6b96p-53, 0x1.82e11898132ep-56,
      0x1.de4acfd9e26bap-48, -0x1.6d33eed66c487p-45, -0x1.6f2167040d8e2p-44, 0x1.72a22c2d77e2p-39,
      -0x1.c8859c4e5c0afp-37, -0x1.dc583d118a561p-35, 0x1.20f47ccf46b3cp-30, -0x1.1a9e38dc84d6p-28,
      -0x1.f36cd6d3d46a9p-26, 0x1.c6b4f5d03b787p-22, -0x1.6e8a5434ae8a2p-20, -0x1.d1d1f7b8736f6p-17,
      0x1.879c2a212f024p-13, -0x1.845769484fca8p-11, -0x1.8b6c33114f909p-8, 0x1.ebd80d9b13e28p-3,
      0x1.a755e7c99ae86p+0);
  constexpr double kTailEnd = 0x1.fa4d2ad8f904dp-11;
  const double r = circuit::RefinedInverseRoot(-circuit::RoughLog(x < kTailEnd ? x : kTailEnd));
  const double over = Polynomial(r, 0x1.be9222591afabp-1, 0x1.0a0e7333839aap+1,
                                 0x1.8768cf7e57d5cp+1, 0x1.b77e7e28da583p+1, 0x1.34f26a4f99cf9p+0,
                                 0x1.1f674adb019edp-3, 0x1.5ddae9506431dp-8, 0x1.ada49aa32489cp-15);
  const double under = Polynomial(
      r, 1.0, 0x1.1e90ff51c2197p+1, 0x1.11ea3a7cf382p+2, 0x1.1a0e4a4749594p+2, 0x1.d4e977d38c14dp+1,
      0x1.37fd567ec0d5fp+0, 0x1.1fb9d7f676033p-3, 0x1.5ddcdf98946e4p-8, 0x1.ada42d79d8dbbp-15);
  return x < kTailEnd ? over / (r * under) : Fma(centre, -x, centre);
}

#endif

TENSORAND_INLINE float CudaFastLog(float x) { return CudaFastLog2(x) * std::numbers::ln2_v<float>; }

// For x from 1e-30 to 1.9. This is CUDA 13's erfcinvf; that of CUDA 12 rounds its tail otherwise.
TENSORAND_INLINE float CudaErfcInverse(float x) {
  const float centre =
      Polynomial(-CudaFastLog2((2 - x) * x), -0x1.14c6ep-32F, 0x1.43ec8ap-27F, -0x1.02dfb4p-23F,
                 0x1.d1f08cp-23F, 0x1.0e8554p-17F, -0x1.09b69ap-15F, -0x1.95fd42p-11F,
                 0x1.6b804ep-8F, 0x1.495c1ep-3F, 0x1.c5bf88p-1F);
  constexpr float kTailEnd = 0x1.bda512p-9F;
  const float depth = -CudaFastLog2(x < kTailEnd ? x : kTailEnd);
  const float r = CudaFastInverseRoot(depth);
  const float tail =
      Polynomial(r, -0x1.f8e7e2p+5F, 0x1.fdf052p+6F, -0x1.c86c38p+6F, 0x1.e29b36p+5F,
                 -0x1.5ca366p+4F, 0x1.9dea08p+2F, -0x1.d53c0ap+0F, -0x1.f0e3e8p-6F, 0x1.aa6eeap-1F);
  return x < kTailEnd ? tail * (r * depth) : Fma(centre, -x, centre);
}

}  // namespace tensorand::frameworks
