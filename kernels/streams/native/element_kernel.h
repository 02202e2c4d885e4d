#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// Null unless the recipe has an element sampler.
std::unique_ptr<Kernel> MakeCpuElementKernel(const Recipe& recipe);

}  // namespace tensorand::native
