#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::cuda {

// For a native Dirichlet or categorical draw.
std::unique_ptr<Kernel> MakeRowKernel(const Recipe& recipe);

}  // namespace tensorand::cuda
