// What Paddle draws on an NVIDIA GPU.
#pragma once

#include <string_view>

#include "kernels/dispatch/registry.h"
#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/paddle/thrust_samplers.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleGpu = "paddle-gpu";

// For a valid recipe without an op seed, and with one.
GridDraw PaddleGridDraw(const Recipe& recipe);
ThrustDraw PaddleThrustDraw(const Recipe& recipe);

void RegisterPaddleGpu(Registry& registry);

}  // namespace tensorand::frameworks
