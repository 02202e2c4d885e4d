#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// For a valid recipe, on the best instruction set that this CPU has.
// Null unless the recipe has a plain sampler.
std::unique_ptr<Kernel> MakeCpuKernel(const Recipe& recipe);

}  // namespace tensorand::native
