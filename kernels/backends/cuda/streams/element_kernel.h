#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::cuda {

// Null unless the native recipe has an element sampler.
std::unique_ptr<Kernel> MakeElementKernel(const Recipe& recipe);

}  // namespace tensorand::cuda
