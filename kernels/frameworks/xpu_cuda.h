#pragma once

#include <cuda_runtime_api.h>

#include <array>

#include "kernels/selection/runs.h"
#include "kernels/streams/native/samplers.h"

namespace tensorand::frameworks {

// A complex64 uniform whose two parts are native float32 uniforms, each with a key of its own.
struct XpuComplexDraw {
  std::array<PhiloxKey, 2> keys;
  native::UniformSampler<float> sampler;
};

cudaError_t Launch(const XpuComplexDraw& draw, const Runs& runs, void* out, cudaStream_t stream);

}  // namespace tensorand::frameworks
