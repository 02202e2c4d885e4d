// The operations that kernels are written in. IEEE 754 fixes the result of each, so code that
// keeps to them gives the same bits on every CPU target and on the GPU. None of them branches,
// which lets the compiler vectorise the loops that call them.
#pragma once

#include <cstdint>
#include <type_traits>

// TENSORAND_LONG is for what prepares a sampler at length. On a CPU its callers may share one copy.
#ifdef __CUDACC__
#define TENSORAND_INLINE __host__ __device__ __forceinline__
#define TENSORAND_LONG TENSORAND_INLINE
#else
#define TENSORAND_INLINE inline __attribute__((always_inline))
#define TENSORAND_LONG inline
#endif

// Goes before a loop of a fixed length inside a sampler, which must be flat to be vectorised.
#ifdef __CUDA_ARCH__
#define TENSORAND_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TENSORAND_UNROLL
#else
#define TENSORAND_UNROLL _Pragma("GCC unroll 64")
#endif

namespace tensorand {

template <typename To, typename From>
TENSORAND_INLINE To BitCast(From from) {
  return __builtin_bit_cast(To, from);
}

TENSORAND_INLINE float Fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TENSORAND_INLINE double Fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
TENSORAND_INLINE float Sqrt(float x) { return __builtin_sqrtf(x); }
TENSORAND_INLINE double Sqrt(double x) { return __builtin_sqrt(x); }
TENSORAND_INLINE float Abs(float x) { return __builtin_fabsf(x); }
TENSORAND_INLINE double Abs(double x) { return __builtin_fabs(x); }
TENSORAND_INLINE float CopySign(float x, float sign) { return __builtin_copysignf(x, sign); }
TENSORAND_INLINE double CopySign(double x, double sign) { return __builtin_copysign(x, sign); }
TENSORAND_INLINE float Floor(float x) { return __builtin_floorf(x); }
TENSORAND_INLINE double Floor(double x) { return __builtin_floor(x); }

template <typename Number>
TENSORAND_INLINE Number Min(Number a, Number b) {
  return a < b ? a : b;
}
template <typename Number>
TENSORAND_INLINE Number Max(Number a, Number b) {
  return a > b ? a : b;
}

// The unsigned integer that is as wide as a float or a double.
template <typename Real>
using WordOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

// Horner's rule, highest coefficient first.
template <typename Real, typename... Rest>
TENSORAND_INLINE Real Polynomial(Real x, Real highest, Rest... rest) {
  Real sum = highest;
  ((sum = Fma(sum, x, rest)), ...);
  return sum;
}

// Neither bound may be NaN or -0; the two forms below then agree on the sign of zero too.
template <typename Real>
TENSORAND_INLINE Real Clamp(Real x, Real least, Real greatest) {
#ifdef __CUDA_ARCH__
  return min(max(x, least), greatest);
#else
  x = x > least ? x : least;
  return greatest < x ? greatest : x;
#endif
}

// Exact for n < 2^52. AVX2 has no instruction that converts 64-bit integers.
TENSORAND_INLINE double DoubleFrom52Bits(uint64_t n) {
  return BitCast<double>(n | 0x4330000000000000U) - 0x1p52;
}

// For a whole number with |x| < 2^51.
TENSORAND_INLINE int64_t IntegerFrom51Bits(double x) {
  return static_cast<int64_t>(BitCast<uint64_t>(x + 0x1.8p52) - BitCast<uint64_t>(0x1.8p52));
}

// For a whole number with 0 <= x < 2^63.
TENSORAND_INLINE int64_t IntegerFrom63Bits(double x) {
  const double high = Floor(x * 0x1p-32);
  return (IntegerFrom51Bits(high) << 32) + IntegerFrom51Bits(x - high * 0x1p32);
}

// Exact for n < 2^53, and rounded to the nearest above.
TENSORAND_INLINE double DoubleFrom53Bits(uint64_t n) {
#ifdef __CUDA_ARCH__
  return static_cast<double>(n);
#else
  const double high = BitCast<double>((n >> 32) | 0x4530000000000000U) - (0x1p84 + 0x1p52);
  return high + BitCast<double>((n & 0xFFFFFFFFU) | 0x4330000000000000U);
#endif
}

// (2k + 1) / 2^53 for the top 52 bits k of `word`: strictly inside (0, 1), and symmetric.
TENSORAND_INLINE double OpenUnitInterval(uint64_t word) {
  return BitCast<double>((word >> 12) | 0x3FF0000000000000U) - (1 - 0x1p-53);
}

// The top 64 bits of the 128-bit product.
TENSORAND_INLINE uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  constexpr uint64_t kLow = 0xFFFFFFFFU;
  const uint64_t middle = (a >> 32) * (b & kLow) + (((a & kLow) * (b & kLow)) >> 32);
  const uint64_t carry = (a & kLow) * (b >> 32) + (middle & kLow);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (carry >> 32);
#endif
}

}  // namespace tensorand
