#pragma once

#include <cuda_runtime_api.h>

#include "kernels/selection/runs.h"
#include "kernels/streams/attention/masks.h"

namespace tensorand::frameworks::attention {

cudaError_t Launch(const Mask& mask, const Runs& runs, void* out, cudaStream_t stream);

}  // namespace tensorand::frameworks::attention
