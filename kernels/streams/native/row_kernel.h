#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// For each number in a row. The threads of one read together take no more.
inline constexpr uint64_t kRowScratchBytes = 64;

// For a Dirichlet or a categorical draw.
std::unique_ptr<Kernel> MakeCpuRowKernel(const Recipe& recipe);

}  // namespace tensorand::native
