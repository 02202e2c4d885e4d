#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/thrust_launch.h"

namespace tensorand::frameworks {
namespace {

template <typename T>
__device__ T Sample(const ThrustUniform<T>& sampler, uint32_t word) {
  return sampler(word);
}

// Out of line, because a group would otherwise hold eight copies of a long function.
template <typename S>
__device__ __noinline__ typename S::Value Sample(const S sampler, uint32_t word) {
  return sampler(word);
}

template <typename S>
struct ThrustSource {
  using Value = typename S::Value;
  static constexpr int kGroup = ThrustWords::kGroup;

  ThrustWords words;
  S sampler;

  __device__ void operator()(uint64_t group, Value* out) const {
    const uint32_t before = words.Before(group);
#pragma unroll
    for (int i = 0; i < kGroup; ++i) out[i] = Sample(sampler, words.Word(group, before, i));
  }
};

}  // namespace

cudaError_t Launch(const ThrustDraw& draw, const Runs& runs, void* out, cudaStream_t stream) {
  const auto launch = [&]<typename S>(const S& sampler) {
    return cuda::LaunchRagged(ThrustSource<S>{draw.words, sampler}, runs.InScalars(draw.parts),
                              static_cast<typename S::Value*>(out), stream);
  };
  return std::visit(launch, draw.sampler);
}

}  // namespace tensorand::frameworks
