#pragma once

#include <cuda_runtime_api.h>

#include "kernels/selection/runs.h"
#include "kernels/streams/native/samplers.h"

namespace tensorand::native {

// `runs` counts the sampler's values.
cudaError_t Launch(const Sampler& sampler, const DrawBits& bits, const Runs& runs, void* out,
                   cudaStream_t stream);

}  // namespace tensorand::native
