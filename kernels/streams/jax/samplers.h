// jax.random's samplers, for the CPU and the GPU. Each makes a value from its flat position, as
// with jax_threefry_partitionable.
#pragma once

#include <variant>

#include "kernels/math/elementary.h"
#include "kernels/math/threefry.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks::jax {

using Key = ThreefryPair;

// Also jax.random.split(key, n)[data].
TENSORAND_INLINE Key FoldIn(Key key, uint32_t data) { return Threefry(key, {0, data}); }

template <typename T>
struct BitsSampler {
  using Value = T;

  Key key;

  TENSORAND_INLINE T operator()(ThreefryPair position) const {
    const ThreefryPair words = Threefry(key, position);
    return static_cast<T>(sizeof(T) == 8 ? words.Joined() : words.high ^ words.low);
  }
};

// In [0, 1), with as many bits as T's fraction has.
template <typename T>
TENSORAND_INLINE Wide<T> Fraction(Key key, ThreefryPair position) {
  using Word = WordOf<Wide<T>>;
  Word word = BitsSampler<Word>{key}(position);
  if constexpr (std::is_same_v<T, Float16>) word = (word & 0xFFC0U) << 16;
  if constexpr (std::is_same_v<T, BFloat16>) word = (word & 0xFEU) << 24;
  return BitCast<Wide<T>>(word >> (sizeof(Word) == 4 ? 9 : 12) | BitCast<Word>(Wide<T>{1})) - 1;
}

// XLA fuses the multiply and the add, but rounds a 16-bit dtype after each.
template <typename T>
struct UniformSampler {
  using Value = T;

  Key key;
  Wide<T> low;
  Wide<T> width;

  TENSORAND_INLINE T operator()(ThreefryPair position) const {
    const Wide<T> fraction = Fraction<T>(key, position);
    if constexpr (kIsHalf<T>) {
      return RoundTo<T>(Rounded<T>(fraction * width) + low);
    } else {
      return Fma(fraction, width, low);
    }
  }
};

// The coefficients are those of M. Giles, "Approximating the erfinv Function", 2010.
TENSORAND_INLINE float InverseErf(float x) {
  const float w = MinusLog(1 - x * x);
  const float centre =
      Polynomial(w - 2.5F, 2.81022636e-08F, 3.43273939e-07F, -3.5233877e-06F, -4.39150654e-06F,
                 0.00021858087F, -0.00125372503F, -0.00417768164F, 0.246640727F, 1.50140941F);
#ifdef __CUDA_ARCH__
  if (w < 5) return centre * x;  // Nine warps in ten need no tail.
#endif
  const float tail =
      Polynomial(Sqrt(w) - 3, -0.000200214257F, 0.000100950558F, 0.00134934322F, -0.00367342844F,
                 0.00573950773F, -0.0076224613F, 0.00943887047F, 1.00167406F, 2.83297682F);
  return (w < 5 ? centre : tail) * x;
}

TENSORAND_INLINE double InverseErf(double x) {
  return NormalQuantile(x / 2, (1 - Abs(x)) / 2) * 0x1.6a09e667f3bcdp-1;
}

template <typename T>
struct NormalSampler {
  using Value = T;

  UniformSampler<T> uniform;  // between -1 and 1
  Wide<T> root_of_two;
  Wide<T> mean;
  Wide<T> std;

  TENSORAND_INLINE T operator()(ThreefryPair position) const {
    const Wide<T> inverse = Rounded<T>(InverseErf(static_cast<Wide<T>>(uniform(position))));
    return RoundTo<T>(mean + Rounded<T>(std * Rounded<T>(root_of_two * inverse)));
  }
};

template <typename T>
struct ExponentialSampler {
  using Value = T;

  Key key;
  Wide<T> rate;

  TENSORAND_INLINE T operator()(ThreefryPair position) const {
    return RoundTo<T>(Rounded<T>(Abs(MinusLog(1 - Fraction<T>(key, position)))) / rate);
  }
};

struct BernoulliSampler {
  using Value = uint8_t;

  Key key;
  float p;

  TENSORAND_INLINE Value operator()(ThreefryPair position) const {
    return Fraction<float>(key, position) < p ? 1 : 0;
  }
};

// Two words modulo the range, in arithmetic that wraps round as JAX's does.
template <typename T>
struct RandIntSampler {
  using Value = T;
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  // A range of 0 stands for all words.
  RandIntSampler(Key key, int64_t low, Word range)
      : higher{FoldIn(key, 0)},
        lower{FoldIn(key, 1)},
        low(static_cast<Word>(low)),
        modulo(0, range) {
    const Word root = Reduced(Word{1} << 4 * sizeof(Word));
    multiplier = Reduced(root * root);
  }

  TENSORAND_INLINE Word Reduced(Word word) const {
    const std::array<uint32_t, 2> halves = {static_cast<uint32_t>(word >> (8 * sizeof(Word) - 32)),
                                            static_cast<uint32_t>(word)};
    modulo(halves.data(), &word);
    return word;
  }

  TENSORAND_INLINE T operator()(ThreefryPair position) const {
    return static_cast<T>(
        low + Reduced(Reduced(higher(position)) * multiplier + Reduced(lower(position))));
  }

  BitsSampler<Word> higher;
  BitsSampler<Word> lower;
  Word low;
  ModuloSampler<Word, Word> modulo;
  Word multiplier;
};

template <template <typename> typename... Real>
using SamplerOf =
    std::variant<BernoulliSampler, BitsSampler<uint8_t>, BitsSampler<uint16_t>,
                 BitsSampler<uint32_t>, BitsSampler<uint64_t>, RandIntSampler<uint8_t>,
                 RandIntSampler<uint16_t>, RandIntSampler<uint32_t>, RandIntSampler<uint64_t>,
                 Real<Float16>..., Real<BFloat16>..., Real<float>..., Real<double>...>;

using Sampler = SamplerOf<UniformSampler, NormalSampler, ExponentialSampler>;

// A permutation is sorted, stably and once or more, by 32 random bits for each place.
struct Shuffle {
  int rounds;
  std::array<BitsSampler<uint32_t>, 3> keys;
};

}  // namespace tensorand::frameworks::jax
