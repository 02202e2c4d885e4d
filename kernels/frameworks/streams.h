// The streams that reproduce other software's tensors. docs/framework-streams.md says how exactly.
#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

void RegisterCinn(Registry& registry);
void RegisterPaddleCpu(Registry& registry);
void RegisterPaddleGpu(Registry& registry);
// Builds on the native stream's kernels, which must be there already.
void RegisterPaddleXpu(Registry& registry);
void RegisterTorchCpu(Registry& registry);
void RegisterTorchCuda(Registry& registry);

}  // namespace tensorand::frameworks
