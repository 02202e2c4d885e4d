#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/triton_launch.h"

namespace tensorand::frameworks::triton {
namespace {

template <typename Sampler>
struct SamplerSource {
  using Value = typename Sampler::Value;
  static constexpr int kGroup = 1;

  __device__ void operator()(uint64_t position, Value* out) const {
    *out = sampler(counters.At(position));
  }

  Counters counters;
  Sampler sampler;
};

}  // namespace

cudaError_t Launch(const Draw& draw, const Runs& runs, void* out, cudaStream_t stream) {
  const auto launch = [&]<typename Sampler>(const Sampler& sampler) {
    return cuda::LaunchRagged(SamplerSource<Sampler>{draw.counters, sampler}, runs,
                              static_cast<typename Sampler::Value*>(out), stream);
  };
  return std::visit(launch, draw.sampler);
}

}  // namespace tensorand::frameworks::triton
