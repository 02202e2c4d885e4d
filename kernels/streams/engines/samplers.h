// Steps from random words to values that several streams share, on the CPU and the GPU.
//
// A sampler turns kWords of its engine's words into kValues values:
//
//   void operator()(const Word* words, Value* out) const;
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/math/half.h"
#include "kernels/math/portable.h"

namespace tensorand::frameworks {

// `x` as the dtype T holds it.
template <typename T, typename From>
TENSORAND_INLINE Wide<T> Rounded(From x) {
  return static_cast<Wide<T>>(RoundTo<T>(x));
}

// Two 32-bit words as the frameworks join them: the first is the high half.
TENSORAND_INLINE uint64_t Joined(const uint32_t* words) {
  return (uint64_t{words[0]} << 32) | words[1];
}

// Stretches a fraction over an interval. Each framework has its own way to keep off the upper
// bound: the value is `low` where the result is `wrapped_value` or the fraction `wrapped_fraction`.
template <typename T>
struct Interval {
  Wide<T> low;
  Wide<T> width;
  Wide<T> wrapped_value = std::numeric_limits<Wide<T>>::quiet_NaN();
  Wide<T> wrapped_fraction = std::numeric_limits<Wide<T>>::quiet_NaN();

  TENSORAND_INLINE T operator()(Wide<T> fraction) const {
    const Wide<T> x = Fma(fraction, width, low);
    const bool wraps = (Rounded<T>(x) == wrapped_value) || (fraction == wrapped_fraction);
    return RoundTo<T>(wraps ? low : x);
  }
};

// The alternative of `Variant` that is a Normal<T> in the arithmetic asked for.
template <typename Variant, template <typename, bool> typename Normal, typename T>
Variant MakeNormal(Wide<T> mean, Wide<T> std, bool hardware) {
  if (hardware) return Normal<T, true>{mean, std};
  return Normal<T, false>{mean, std};
}

// low + word mod range, from one 32-bit word or two. Integers go by width alone, as unsigned.
template <typename T, typename Number>
struct ModuloSampler {
  using Value = T;
  static constexpr int kWords = sizeof(Number) / 4;
  static constexpr int kValues = 1;

  // A range of 0 takes the words as they are.
  ModuloSampler(int64_t low, Number range)
      : low(low), range(range), inverse(range == 0 ? 0 : ~Number{0} / range) {}

  // Barrett's reduction: the quotient is at most one short.
  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    Number rest;
    if constexpr (kWords == 1) {
      rest = words[0] - static_cast<uint32_t>((uint64_t{words[0]} * inverse) >> 32) * range;
    } else {
      rest = Joined(words) - MultiplyHigh(Joined(words), inverse) * range;
    }
    rest = rest >= range ? rest - range : rest;
    if constexpr (sizeof(T) == 8) {
      out[0] = RoundTo<T>(static_cast<int64_t>(low + rest));
    } else {
      out[0] = RoundTo<T>(static_cast<int32_t>(low + rest));
    }
  }

  uint64_t low;  // two's complement
  Number range;
  Number inverse;
};

}  // namespace tensorand::frameworks
