#include "kernels/backends/cuda/fill.cuh"
#include "kernels/frameworks/xpu_cuda.h"

namespace tensorand::frameworks {
namespace {

struct ComplexSource {
  using Value = float;
  static constexpr int kGroup = 8;

  XpuComplexDraw draw;

  __device__ void operator()(uint64_t group, Value* out) const {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      const PhiloxBlock block = Philox(draw.keys[part], group, 0);
#pragma unroll
      for (int i = 0; i < 4; ++i) draw.sampler(&block[i], out + 2 * i + part);
    }
  }
};

}  // namespace

cudaError_t Launch(const XpuComplexDraw& draw, const Runs& runs, void* out, cudaStream_t stream) {
  return cuda::LaunchRagged(ComplexSource{draw}, runs.InScalars(2), static_cast<float*>(out),
                            stream);
}

}  // namespace tensorand::frameworks
