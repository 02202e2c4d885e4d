// What PyTorch draws on an NVIDIA GPU.
#pragma once

#include <string_view>

#include "kernels/dispatch/registry.h"
#include "kernels/streams/engines/grid_samplers.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kTorchCuda = "torch-cuda";

// For a valid recipe.
GridDraw TorchGridDraw(const Recipe& recipe);

void RegisterTorchCuda(Registry& registry);

}  // namespace tensorand::frameworks
