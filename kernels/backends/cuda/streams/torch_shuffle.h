#pragma once

#include <memory>

#include "kernels/streams/torch/cuda_permutation.h"

namespace tensorand::frameworks {

std::unique_ptr<Kernel> MakeCudaKernel(const TorchShuffle& draw);

}  // namespace tensorand::frameworks
