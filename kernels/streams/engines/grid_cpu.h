#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/engines/grid_samplers.h"

namespace tensorand::frameworks {

std::unique_ptr<Kernel> MakeCpuKernel(const GridDraw& draw);

}  // namespace tensorand::frameworks
