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

}  // namespace

Sampler SamplerFor(const Uniform& uniform, const Recipe& recipe) {
  const Key key = NextKey(recipe.start);
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) -> Sampler {
    return UniformFor<T>(key, uniform.low, uniform.high);
  });
}

Sampler SamplerFor(const Normal& normal, const Recipe& recipe) {
  const Key key = NextKey(recipe.start);
  const double above_minus_one = std::ldexp(1, -TraitsOf(recipe.tensor.dtype).format.precision) - 1;
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) -> Sampler {
    return NormalSampler<T>{UniformFor<T>(key, above_minus_one, 1), Rounded<T>(std::numbers::sqrt2),
                            Rounded<T>(normal.mean), Rounded<T>(normal.std)};
  });
}

Sampler SamplerFor(const Exponential& exponential, const Recipe& recipe) {
  const Key key = NextKey(recipe.start);
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) -> Sampler {
    return ExponentialSampler<T>{key, Rounded<T>(exponential.rate)};
  });
}

Sampler SamplerFor(const Bernoulli& bernoulli, const Recipe& recipe) {
  return BernoulliSampler{NextKey(recipe.start), static_cast<float>(bernoulli.p)};
}

Sampler SamplerFor(const RandInt& randint, const Recipe& recipe) {
  const Key key = NextKey(recipe.start);
  return VisitWidth(recipe.tensor.dtype, [&]<typename T>(T) -> Sampler {
    return RandIntSampler<T>(key, randint.low,
                             static_cast<typename RandIntSampler<T>::Word>(RangeOf(randint)));
  });
}

Sampler SamplerFor(const RawBits& /*bits*/, const Recipe& recipe) {
  const Key key = NextKey(recipe.start);
  return VisitWidth(recipe.tensor.dtype,
                    [&]<typename T>(T) -> Sampler { return BitsSampler<T>{key}; });
}

// Later draws fold in from the top down, clear of the keys that `split` gives.
Key NextKey(const State& state) {
  const Key key = Key::Of(state.seed);
  const ThreefryPair draw = ThreefryPair::Of(state.position.offset);
  return state.position.offset == 0 ? key : FoldIn(FoldIn(key, ~draw.high), draw.low);
}

ShuffleDraw ShuffleFor(const Permutation& /*permutation*/, const Recipe& recipe) {
  // A further round is needed from each size whose cube is beyond the keys of those before.
  const int64_t size = ElementCount(recipe.tensor.shape);
  Shuffle shuffle{.rounds = size > 2'642'245 ? 3 : size > 1625 ? 2 : 1};
  Key key = NextKey(recipe.start);
  for (BitsSampler<uint32_t>& keys : shuffle.keys) {
    keys.key = FoldIn(key, 1);
    key = FoldIn(key, 0);
  }
  return {shuffle, recipe};
}

absl::Status CheckUniform(const Uniform& uniform, DType dtype) {
  const double width = NearestValue(dtype, uniform.high) - NearestValue(dtype, uniform.low);
  return width > LargestFinite(dtype) ? TooWide(uniform, dtype) : absl::OkStatus();
}

absl::Status CheckExponential(const Exponential& exponential, DType dtype) {
  TENSORAND_RETURN_IF_ERROR(CheckFinite("rate", exponential.rate, dtype));
  return CheckReach("rate", native::ExponentialReach(dtype) / exponential.rate, dtype);
}

absl::Status CheckShuffle(const Recipe& recipe) { return CheckPermutationSize(recipe, INT32_MAX); }

Cost CostOfShuffle(const Recipe& recipe) {
  const uint64_t size = ElementCount(recipe.tensor.shape);
  return {.sequential_words = 3 * size,
          .scratch_bytes = (sizeof(uint64_t) + sizeof(uint32_t)) * size};
}

}  // namespace tensorand::frameworks::jax
