// An NVIDIA GPU's approximate instructions, bit for bit, for a CPU's vector loops. The circuit is
// Oberman and Siu's ("A High-Performance Area-Efficient Multifunction Interpolator", 2005). Its
// integers stay below 2^53, so doubles hold them. Arguments must be normal, and positive unless
// a function says otherwise.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/math/elementary.h"
#include "kernels/math/portable.h"
#include "kernels/streams/engines/cuda_tables.h"

namespace tensorand::frameworks::circuit {

// x^2 / 2^19 for a 17-bit x, without the low partial products. The high byte's own are all kept,
// and each of the others comes twice. It fits lanes of 16 bits.
inline int32_t ShortSquare(int32_t x) {
  return [y = static_cast<uint16_t>(x >> 2)]<int... kBit>(std::integer_sequence<int, kBit...>) {
    const auto square = static_cast<uint16_t>((y >> 7) * (y >> 7));
    return static_cast<uint16_t>((square >> 1) + (((y >> (14 - kBit)) * ((y >> kBit) & 1)) + ...));
  }(std::make_integer_sequence<int, 7>());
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

// The float below a positive one, if that was rounded up.
inline float Truncated(float nearest, bool rounded_up) {
  return BitCast<float>(BitCast<int32_t>(nearest) - (rounded_up ? 1 : 0));
}

// Angles count steps of 2^-25 turns, up to a whole turn.
inline int32_t StepsOf(float radians) {
  constexpr float kStepsPerRadian = 0.15915494F * 0x1p25F;
  const float nearest = radians * kStepsPerRadian;
  return static_cast<int32_t>(Truncated(nearest, Fma(radians, kStepsPerRadian, -nearest) < 0));
}

// All that an angle needs of the table, for one load to fetch.
struct SineSegments {
  struct One {
    int32_t constant;
    int32_t slopes;  // the quadratic term above the linear one
  };

  One sine;
  One cosine;
};

inline int32_t SegmentOf(int32_t steps) { return (steps >> 17) & 127; }

inline const SineSegments& SegmentsAt(size_t segment) {
  static constexpr auto kHalfTurn = [] {
    const auto one = [](size_t i) -> SineSegments::One {
      i = i % 128 < 64 ? i % 64 : 63 - i % 64;
      return {kSineTable.constant[i], kSineTable.quadratic[i] * 0x10000 + kSineTable.linear[i]};
    };
    std::array<SineSegments, 128> all{};
    for (size_t i = 0; i < all.size(); ++i) all[i] = {one(i), one(i + 64)};
    return all;
  }();
  return kHalfTurn[segment];
}

// Every normal needs it, so it interpolates in 32-bit lanes.
inline float Sine(int32_t steps, int32_t constant, int32_t slopes) {
  static_assert(kSineTable.shift == 11 && kSineTable.bias == 0);
  const int32_t x = (steps ^ -((steps >> 23) & 1)) & 0x1FFFF;
  const uint32_t rest = static_cast<uint32_t>(slopes & 0xFFFF) * x +
                        ((slopes >> 16) * ShortSquare(x) + ((constant & 7) << 11));
  const float high =
      static_cast<float>((constant >> 3) + static_cast<int32_t>(rest >> 14)) * 0x1p-23F;
  const float low = static_cast<float>(static_cast<int32_t>(rest & 0x3FFFU)) * 0x1p-37F;
  const float size = Truncated(high + low, (high + low) - high > low);
  return (steps & (1 << 24)) != 0 ? -size : size;
}

// __sincosf
inline SineCosine<float> SinCos(int32_t steps, const SineSegments& at) {
  return {Sine(steps, at.sine.constant, at.sine.slopes),
          Sine(steps + (1 << 23), at.cosine.constant, at.cosine.slopes)};
}

// lg2.approx
inline float Log2(float x) {
  const double sum =
      __builtin_floor(Interpolate<17>(kLog2Table, Mantissa(x)) / 4) + Exponent(x) * 0x1p36;
  // The circuit negates by complementing the bits.
  const float result = CutToFloat(sum < 0 ? sum + 1 : sum) * 0x1p-36F;
  return x == 1 ? 0 : result;
}

// ex2.approx, for x of either sign from -126 up. Its input is in fixed point, cut toward 0.
inline float Exp2(float x) {
  const auto size = static_cast<int32_t>(Min(Abs(x), 128.0F) * 0x1p23F);
  const int32_t complemented = (size & 0x7FFFFF) == 0 ? -size : ~size;
  const int32_t fixed = x < 0 ? complemented : size;
  const float fraction = CutToFloat(Interpolate<17>(kExp2Table, fixed & 0x7FFFFF)) * 0x1p-38F;
  return fraction * PowerOfTwo(fixed >> 23);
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
