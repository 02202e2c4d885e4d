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
TorchCudaDraw TorchCudaDrawOf(const Dropout& dropout, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const Threshold& threshold, const Recipe& recipe);
TorchCudaDraw TorchCudaDrawOf(const RawBits& bits, const Recipe& recipe);

}  // namespace tensorand::frameworks
