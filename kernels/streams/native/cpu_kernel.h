#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/native/samplers.h"

namespace tensorand::native {

// `parts` is the number of the sampler's values in one element.
std::unique_ptr<Kernel> MakeCpuKernel(const Sampler& sampler, const DrawBits& bits, int parts);

}  // namespace tensorand::native
