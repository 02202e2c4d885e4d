#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::cuda {

void AddPaddleKernels(Registry& registry);

}  // namespace tensorand::cuda
