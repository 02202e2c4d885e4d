#include "kernels/streams/jax/draws.h"

#include <cmath>
#include <numbers>

#include "kernels/streams/engines/rules.h"

namespace tensorand::frameworks::jax {
namespace {

template <typename T>
UniformSampler<T> UniformFor(Key key, double low, double high) {
  return {key, Rounded<T>(low), Rounded<T>(Rounded<T>(high) - Rounded<T>(low))};
}

Sampler Make(const Uniform& uniform, DType dtype, Key key) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> Sampler {
    return UniformFor<T>(key, uniform.low, uniform.high);
  });
}

Sampler Make(const Normal& normal, DType dtype, Key key) {
  const double above_minus_one = std::ldexp(1, -TraitsOf(dtype).format.precision) - 1;
  return VisitFloatDType(dtype, [&]<typename T>(T) -> Sampler {
    return NormalSampler<T>{UniformFor<T>(key, above_minus_one, 1), Rounded<T>(std::numbers::sqrt2),
                            Rounded<T>(normal.mean), Rounded<T>(normal.std)};
  });
}

Sampler Make(const Exponential& exponential, DType dtype, Key key) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> Sampler {
    return ExponentialSampler<T>{key, Rounded<T>(exponential.rate)};
  });
}

Sampler Make(const Bernoulli& bernoulli, DType /*dtype*/, Key key) {
  return BernoulliSampler{key, static_cast<float>(bernoulli.p)};
}

Sampler Make(const RandInt& randint, DType dtype, Key key) {
  return VisitWidth(dtype, [&]<typename T>(T) -> Sampler {
    return RandIntSampler<T>(key, randint.low,
                             static_cast<typename RandIntSampler<T>::Word>(RangeOf(randint)));
  });
}

Sampler Make(const RawBits& /*bits*/, DType dtype, Key key) {
  return VisitWidth(dtype, [&]<typename T>(T) -> Sampler { return BitsSampler<T>{key}; });
}

}  // namespace

// Later draws fold in from the top down, clear of the keys that `split` gives.
Key NextKey(const State& state) {
  const Key key = Key::Of(state.seed);
  const ThreefryPair draw = ThreefryPair::Of(state.position.offset);
  return state.position.offset == 0 ? key : FoldIn(FoldIn(key, ~draw.high), draw.low);
}

Sampler SamplerFor(const Recipe& recipe) {
  return VisitOneOf<Uniform, Normal, Exponential, Bernoulli, RandInt, RawBits>(
      recipe.tensor.distribution,
      [&](const auto& chosen) { return Make(chosen, recipe.tensor.dtype, NextKey(recipe.start)); });
}

Shuffle ShuffleFor(const Recipe& recipe) {
  // A further round is needed from each size whose cube is beyond the keys of those before.
  const int64_t size = ElementCount(recipe.tensor.shape);
  Shuffle shuffle{.rounds = size > 2'642'245 ? 3 : size > 1625 ? 2 : 1};
  Key key = NextKey(recipe.start);
  for (BitsSampler<uint32_t>& keys : shuffle.keys) {
    keys.key = FoldIn(key, 1);
    key = FoldIn(key, 0);
  }
  return shuffle;
}

}  // namespace tensorand::frameworks::jax
