#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::native {

// Adds the `native` stream with its CPU and CUDA kernels.
void Register(Registry& registry);

}  // namespace tensorand::native
