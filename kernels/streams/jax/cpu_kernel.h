#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks::jax {

// For each element of a permutation.
inline constexpr uint64_t kShuffleScratchBytes = 12;

std::unique_ptr<Kernel> MakeCpuKernel(const Recipe& recipe);

}  // namespace tensorand::frameworks::jax
