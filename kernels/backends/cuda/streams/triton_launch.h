#pragma once

#include <cuda_runtime_api.h>

#include "kernels/selection/runs.h"
#include "kernels/streams/triton/samplers.h"

namespace tensorand::frameworks::triton {

cudaError_t Launch(const Draw& draw, const Runs& runs, void* out, cudaStream_t stream);

}  // namespace tensorand::frameworks::triton
