// What Paddle draws on an NVIDIA GPU.
#pragma once

#include <string_view>

#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/thrust_samplers.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleGpu = "paddle-gpu";

// With an op seed, Paddle draws through Thrust.
using PaddleGpuDraw = Launched<GridDraw, ThrustDraw>;

PaddleGpuDraw PaddleGpuDrawOf(const Uniform& uniform, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const RandInt& randint, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const Normal& normal, const Recipe& recipe);

absl::Status CheckPaddleGpuUniform(const Recipe& recipe);

template <typename Backend>
Table PaddleGpuTable() {
  return {
      LaunchRow<Backend, Uniform>({kFloatDTypes, kComplexDTypes}, PaddleGpuDrawOf,
                                  CheckPaddleGpuUniform),
      LaunchRow<Backend, RandInt>(kPaddleIntegerDTypes, PaddleGpuDrawOf, CheckPaddleRandInt),
      InEitherArithmetic(LaunchRow<Backend, Normal>({kFloatDTypes, kComplexDTypes}, PaddleGpuDrawOf,
                                                    CheckPaddleNormal)),
  };
}

void RegisterPaddleGpu(Registry& registry);

}  // namespace tensorand::frameworks
