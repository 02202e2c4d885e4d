// What PyTorch draws on an NVIDIA GPU.
#pragma once

#include <string_view>

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kTorchCuda = "torch-cuda";

void RegisterTorchCuda(Registry& registry);

}  // namespace tensorand::frameworks
