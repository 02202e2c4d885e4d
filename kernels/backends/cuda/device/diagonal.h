#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "kernels/selection/diagonal_patch.h"
#include "kernels/selection/runs.h"

namespace tensorand::cuda {

cudaError_t LaunchDiagonal(const DiagonalPatch& patch, const Runs& runs, std::byte* out,
                           cudaStream_t stream);

}  // namespace tensorand::cuda
