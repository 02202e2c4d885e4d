#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/distributions/dirichlet.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

std::unique_ptr<Kernel> MakeCpuDirichletKernel(const DirichletSampler<float>& sampler,
                                               const Recipe& recipe);
std::unique_ptr<Kernel> MakeCpuDirichletKernel(const DirichletSampler<double>& sampler,
                                               const Recipe& recipe);

}  // namespace tensorand::native
