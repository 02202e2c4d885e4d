#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/selection/operand_map.h"

namespace tensorand::cuda {

using LaunchWithMaps =
    std::function<cudaError_t(const ArgumentMaps&, const Runs&, std::byte* out, cudaStream_t)>;

// The kernel whose Fill is `launch`, given maps of the tensor's parameters that a GPU can read.
std::unique_ptr<Kernel> MakeOperandKernel(const TensorSpec& tensor, LaunchWithMaps launch);

}  // namespace tensorand::cuda
