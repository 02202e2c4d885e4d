// What Paddle draws on a CPU.
#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

void RegisterPaddleCpu(Registry& registry);

}  // namespace tensorand::frameworks
