#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "kernels/selection/runs.h"

namespace tensorand::cuda {

// Copies the bytes of `runs` from `from` to `out`, both in GPU memory.
cudaError_t LaunchGather(const Runs& runs, const std::byte* from, std::byte* out,
                         cudaStream_t stream);

// The other way: copies bytes of `from` to the runs of `out`.
cudaError_t LaunchScatter(const Runs& runs, const std::byte* from, std::byte* out,
                          cudaStream_t stream);

}  // namespace tensorand::cuda
