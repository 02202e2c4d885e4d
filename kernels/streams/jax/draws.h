#pragma once

#include <string_view>

#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/jax/samplers.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks::jax {

inline constexpr std::string_view kName = "jax";

// The key that the next draw from `state` uses.
Key NextKey(const State& state);

Sampler SamplerFor(const Uniform& uniform, const Recipe& recipe);
Sampler SamplerFor(const RandInt& randint, const Recipe& recipe);
Sampler SamplerFor(const Normal& normal, const Recipe& recipe);
Sampler SamplerFor(const Bernoulli& bernoulli, const Recipe& recipe);
Sampler SamplerFor(const Exponential& exponential, const Recipe& recipe);
Sampler SamplerFor(const RawBits& bits, const Recipe& recipe);

struct ShuffleDraw {
  Shuffle shuffle;
  Recipe recipe;
};

ShuffleDraw ShuffleFor(const Permutation& permutation, const Recipe& recipe);

absl::Status CheckUniform(const Uniform& uniform, DType dtype);
absl::Status CheckExponential(const Exponential& exponential, DType dtype);
absl::Status CheckShuffle(const Recipe& recipe);
Cost CostOfShuffle(const Recipe& recipe);

template <typename Backend>
Table JaxTable() {
  return {
      KernelRow<Backend, Uniform>(kFloatDTypes, SamplerFor, CheckUniform),
      KernelRow<Backend, RandInt>(kEveryIntegerDType, SamplerFor),
      KernelRow<Backend, Normal>(kFloatDTypes, SamplerFor),
      KernelRow<Backend, Bernoulli>(DType::kBool, SamplerFor),
      KernelRow<Backend, Permutation>(kEveryIntegerDType, ShuffleFor, CheckShuffle, CostOfShuffle),
      KernelRow<Backend, Exponential>(kFloatDTypes, SamplerFor, CheckExponential),
      KernelRow<Backend, RawBits>({DType::kUInt8, kUnsignedDTypes}, SamplerFor),
  };
}

}  // namespace tensorand::frameworks::jax
