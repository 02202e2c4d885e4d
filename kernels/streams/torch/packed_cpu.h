#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/torch/packed.h"

namespace tensorand::frameworks {

std::unique_ptr<Kernel> MakeCpuKernel(const PackedDraw& draw);

}  // namespace tensorand::frameworks
