#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/attention/masks.h"

namespace tensorand::frameworks::attention {

std::unique_ptr<Kernel> MakeCpuKernel(const Mask& mask);

}  // namespace tensorand::frameworks::attention
