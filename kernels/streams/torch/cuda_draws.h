// Which of PyTorch's CUDA kernels makes a torch-cuda recipe, and with what arguments.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/torch/packed.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

struct TorchCudaDraw {
  std::variant<GridDraw, PackedDraw> kernel;
  uint64_t offset_after;
};

// For any distribution but a permutation.
TorchCudaDraw TorchCudaDrawOf(const Recipe& recipe);

}  // namespace tensorand::frameworks
