#pragma once

#include <cstdint>
#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// The kernel remembers the samplers of so many sets of parameters, in so many bytes each.
inline constexpr uint64_t kMostTruncations = 8192;
inline constexpr uint64_t kTruncationBytes = 192;

// For a truncated normal that has tensors as parameters.
std::unique_ptr<Kernel> MakeCpuTruncatedKernel(const Recipe& recipe);

}  // namespace tensorand::native
