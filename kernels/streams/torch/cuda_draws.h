// Which of PyTorch's CUDA kernels makes a torch-cuda recipe, and with what arguments.
#pragma once

#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/torch/packed.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

using TorchCudaDraw = Launched<GridDraw, PackedDraw>;

TorchCudaDraw TorchCudaDrawOf(const Uniform& uniform, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const RandInt& randint, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Normal& normal, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Bernoulli& bernoulli, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Exponential& exponential, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const LogNormal& normal, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Cauchy& cauchy, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Geometric& geometric, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Slope& slope, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Dropout& dropout, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Threshold& threshold, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const RawBits& bits, const Recipe& recipe);

TorchCudaDraw ExponentialDrawOf216(const Exponential& exponential, const Recipe& recipe);

absl::Status CheckTorchCudaGeometric(const Geometric& geometric, DType dtype);

// For the kernels whose values are known only where they take a single launch.
absl::Status CheckOneLaunch(const Recipe& recipe);

}  // namespace tensorand::frameworks
