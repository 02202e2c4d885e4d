// An NVIDIA GPU's approximate instructions, bit for bit, for a CPU's vector loops. The circuit is
// Oberman and Siu's ("A High-Performance Area-Efficient Multifunction Interpolator", 2005). Its
// integers stay below 2^53, so doubles hold them. Every argument must be positive and normal.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/math/elementary.h"
#include "kernels/math/portable.h"
#include "kernels/streams/engines/cuda_tables.h"

namespace tensorand::frameworks::circuit {

// x^2 / 2^19 for a 17-bit x, without the low partial products.
inline int32_t ShortSquare(int32_t x) {
  return [x]<int... kBit>(std::integer_sequence<int, kBit...>) {
    return (((x >> (16 - kBit)) & -((x >> (kBit + 2)) & 1)) + ...) >> 1;
  }(std::make_integer_sequence<int, 15>());
}

// `position` is the segment's number followed by kStepBits of the way through it.
template <int kStepBits, size_t kSegments>
double Interpolate(const Interpolator<kSegments>& table, int32_t position) {
  const int32_t segment = position >> kStepBits;
  const int32_t x = position & ((1 << kStepBits) - 1);
  const int32_t curve = table.quadratic[segment] * ShortSquare(x << (17 - kStepBits)) + table.bias;
  return static_cast<double>(table.constant[segment]) * (1 << table.shift) +
         static_cast<double>(table.linear[segment]) * x + curve;
}

// Cuts off all but kBits of the mantissa.
template <int kBits>
double Cut(double x) {
  return BitCast<double>(BitCast<uint64_t>(x) & ~((uint64_t{1} << (52 - kBits)) - 1));
}

inline float CutToFloat(double x) { return static_cast<float>(Cut<23>(x)); }
inline int32_t Mantissa(float x) { return BitCast<int32_t>(x) & 0x7FFFFF; }
inline int32_t Exponent(float x) { return (BitCast<int32_t>(x) >> 23) - 127; }
inline float PowerOfTwo(int32_t exponent) { return BitCast<float>((exponent + 127) << 23); }

// Of `steps` times 2^-25 turns.
inline float Sine(int32_t steps) {
  const int32_t folded = (steps ^ -((steps >> 23) & 1)) & 0x7FFFFF;
  const float size = CutToFloat(Interpolate<17>(kSineTable, folded)) * 0x1p-37F;
  return (steps & (1 << 24)) != 0 ? -size : size;
}

// __sincosf, up to a whole turn.
inline SineCosine<float> SinCos(float radians) {
  const auto steps = static_cast<int32_t>(Cut<23>(double{radians} * 0.15915494F) * 0x1p25);
  return {Sine(steps), Sine(steps + (1 << 23))};
}

// lg2.approx
inline float Log2(float x) {
  const double sum =
      __builtin_floor(Interpolate<17>(kLog2Table, Mantissa(x)) / 4) + Exponent(x) * 0x1p36;
  // The circuit negates by complementing the bits.
  const float result = CutToFloat(sum < 0 ? sum + 1 : sum) * 0x1p-36F;
  return x == 1 ? 0 : result;
}

// rcp.approx
inline float Reciprocal(float x) {
  const float fraction = CutToFloat(Interpolate<16>(kReciprocalTable, Mantissa(x))) * 0x1p-39F;
  return (Mantissa(x) == 0 ? 1 : fraction) * PowerOfTwo(-Exponent(x));
}

// rsqrt.approx
inline float InverseRoot(float x) {
  const int32_t position = (Exponent(x) & 1) << 23 | Mantissa(x);
  const float fraction = CutToFloat(Interpolate<17>(kInverseRootTable, position)) * 0x1p-40F;
  return (position == 0 ? 1 : fraction) * PowerOfTwo(-(Exponent(x) >> 1));
}

// The forms for doubles read and write only the high word. These are for the range of a float.
inline double Reciprocal(double x) { return Cut<20>(Reciprocal(static_cast<float>(Cut<20>(x)))); }
inline double InverseRoot(double x) { return Cut<20>(InverseRoot(static_cast<float>(Cut<20>(x)))); }

}  // namespace tensorand::frameworks::circuit
