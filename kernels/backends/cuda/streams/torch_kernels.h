#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::cuda {

void AddTorchKernels(Registry& registry);

}  // namespace tensorand::cuda
