#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/paddle/thrust_samplers.h"

namespace tensorand::frameworks {

std::unique_ptr<Kernel> MakeCpuKernel(const ThrustDraw& draw);

}  // namespace tensorand::frameworks
