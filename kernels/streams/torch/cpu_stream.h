// What PyTorch draws on a CPU.
#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

void RegisterTorchCpu(Registry& registry);

}  // namespace tensorand::frameworks
