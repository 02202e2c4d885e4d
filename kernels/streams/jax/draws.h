#pragma once

#include <string_view>

#include "kernels/streams/jax/samplers.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks::jax {

inline constexpr std::string_view kName = "jax";

// The key that the next draw from `state` uses.
Key NextKey(const State& state);

// These take a valid recipe: any but a permutation, and a permutation.
Sampler SamplerFor(const Recipe& recipe);
Shuffle ShuffleFor(const Recipe& recipe);

}  // namespace tensorand::frameworks::jax
