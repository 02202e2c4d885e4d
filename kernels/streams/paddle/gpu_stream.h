// What Paddle draws on an NVIDIA GPU.
#pragma once

#include <string_view>

#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/paddle/gpu_samplers.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/thrust_samplers.h"
#include "kernels/streams/torch/cuda_permutation.h"
#include "kernels/streams/torch/gamma.h"
#include "kernels/streams/torch/packed.h"
#include "kernels/streams/torch/poisson.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleGpu = "paddle-gpu";

using PaddleGpuDraw = Launched<GridDraw, ThrustDraw, PackedDraw>;

PaddleGpuDraw PaddleGpuDrawOf(const Uniform& uniform, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const RandInt& randint, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const Normal& normal, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const TruncatedNormal& normal, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const Exponential& exponential, const Recipe& recipe);
PaddleGpuDraw PaddleGpuDrawOf(const Dropout& dropout, const Recipe& recipe);
TorchShuffle PaddleShuffleOf(const Recipe& recipe);

absl::Status CheckPaddleGpuUniform(const Recipe& recipe);

// For a kernel that is given only the low 32 bits of the seed and of the offset.
TableRow WithNarrowState(TableRow row);

template <typename Backend>
Table PaddleGpuTable() {
  return {
      LaunchRow<Backend, Uniform>({kFloatDTypes, kComplexDTypes}, PaddleGpuDrawOf,
                                  CheckPaddleGpuUniform),
      LaunchRow<Backend, RandInt>(kPaddleIntegerDTypes, PaddleGpuDrawOf, CheckPaddleRandInt),
      InEitherArithmetic(LaunchRow<Backend, Normal>({kFloatDTypes, kComplexDTypes}, PaddleGpuDrawOf,
                                                    CheckPaddleNormal)),
      LaunchRow<Backend, TruncatedNormal>({DType::kBFloat16, kPaddleRealDTypes}, PaddleGpuDrawOf,
                                          CheckPaddleTruncatedNormal),
      ThreadRow<Backend, PaddleGpuBernoulli, bool, Float16, BFloat16, float, double>(
          {.words = 12, .turns = 4}),
      ShuffleRow<Backend>({kPaddleIntegerDTypes, kPaddleRealDTypes}, PaddleShuffleOf),
      LaunchRow<Backend, Exponential>(kFloatDTypes, PaddleGpuDrawOf, CheckPaddleExponential),
      LaunchRow<Backend, Dropout>({DType::kBool, kFloatDTypes}, PaddleGpuDrawOf),
      ThreadRow<Backend, TorchGamma, float, double>({.words = 10}),
      WithNarrowState(ThreadRow<Backend, TorchCudaPoisson, int64_t>({.words = 20})),
      WithNarrowState(ThreadRow<Backend, PaddleGpuBinomial, int64_t, double>({.words = 20},
                                                                             CheckPaddleBinomial)),
  };
}

void RegisterPaddleGpu(Registry& registry);

}  // namespace tensorand::frameworks
