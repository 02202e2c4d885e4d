// The kernels that run the native samplers.
#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/paddle/xpu_stream.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

// Null unless the recipe, which is valid, has a word sampler or a position sampler.
std::unique_ptr<Kernel> MakeCudaKernel(const Recipe& recipe);

}  // namespace tensorand::native

namespace tensorand::frameworks {

std::unique_ptr<Kernel> MakeCudaKernel(const XpuRealDraw& draw);
std::unique_ptr<Kernel> MakeCudaKernel(const XpuComplexDraw& draw);

}  // namespace tensorand::frameworks
