// The kernels that run the native samplers.
#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/paddle/xpu_stream.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// For a valid recipe.
std::unique_ptr<Kernel> MakeCudaKernel(const Recipe& recipe);
std::unique_ptr<Kernel> MakeCudaKernel(const frameworks::XpuComplexDraw& draw);

}  // namespace tensorand::native
