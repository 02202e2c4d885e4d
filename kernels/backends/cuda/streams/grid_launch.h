#pragma once

#include <cuda_runtime_api.h>

#include "kernels/selection/runs.h"
#include "kernels/streams/engines/grid_samplers.h"

namespace tensorand::frameworks {

cudaError_t Launch(const GridDraw& draw, const Runs& runs, void* out, cudaStream_t stream);

}  // namespace tensorand::frameworks
