#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/jax/draws.h"

namespace tensorand::frameworks::jax {

std::unique_ptr<Kernel> MakeCudaKernel(const Sampler& sampler);
std::unique_ptr<Kernel> MakeCudaKernel(const ShuffleDraw& draw);

}  // namespace tensorand::frameworks::jax
