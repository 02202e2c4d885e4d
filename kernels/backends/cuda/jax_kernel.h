#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::cuda {

std::unique_ptr<Kernel> MakeJaxKernel(const Recipe& recipe);

}  // namespace tensorand::cuda
