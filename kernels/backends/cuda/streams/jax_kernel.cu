#include "kernels/backends/cuda/streams/jax_kernel.h"

#include "kernels/backends/cuda/launch/launching_kernel.h"
#include "kernels/backends/cuda/launch/shuffle_kernel.cuh"

namespace tensorand::cuda {
namespace {

namespace jax = frameworks::jax;

template <typename S>
struct SamplerSource {
  using Value = typename S::Value;
  static constexpr int kGroup = sizeof(Value) == 8 ? 2 : 4;

  __device__ __forceinline__ void operator()(uint64_t group, Value* out) const {
    const ThreefryPair first = ThreefryPair::Of(group * kGroup);
#pragma unroll
    for (uint32_t i = 0; i < kGroup; ++i) out[i] = sampler({first.high, first.low + i});
  }

  cudaError_t operator()(const Runs& runs, std::byte* out, cudaStream_t stream) const {
    return LaunchFill(*this, runs, out, stream);
  }

  S sampler;
};

struct DrawKeys {
  __device__ void operator()(uint64_t place) const {
    keys[place] = sampler({0, static_cast<uint32_t>(place)});
    if (is_first_round) values[place] = static_cast<uint32_t>(place);
  }

  jax::BitsSampler<uint32_t> sampler;
  bool is_first_round;
  uint64_t* keys;
  uint32_t* values;
};

class JaxShuffleKernel final : public ShuffleKernel {
 public:
  explicit JaxShuffleKernel(const jax::ShuffleDraw& draw)
      : ShuffleKernel(draw.recipe.tensor), shuffle_(draw.shuffle) {}

 private:
  absl::Status Shuffle(Pairs& pairs, uint32_t size, cudaStream_t stream) const override {
    for (int round = 0; round < shuffle_.rounds; ++round) {
      const DrawKeys draw{shuffle_.keys.at(round), round == 0, pairs.keys.get(),
                          pairs.values.get()};
      TENSORAND_RETURN_IF_ERROR(CudaStatus(LaunchForEach(draw, size, stream)));
      TENSORAND_RETURN_IF_ERROR(pairs.Sort(size, 32, stream));
    }
    return absl::OkStatus();
  }

  jax::Shuffle shuffle_;
};

struct SamplerKernelMaker {
  template <typename S>
  std::unique_ptr<Kernel> operator()(const S& sampler) const {
    return MakeLaunchingKernel(SamplerSource<S>{sampler});
  }
};

}  // namespace
}  // namespace tensorand::cuda

namespace tensorand::frameworks::jax {

std::unique_ptr<Kernel> MakeCudaKernel(const Sampler& sampler) {
  return std::visit(cuda::SamplerKernelMaker{}, sampler);
}

std::unique_ptr<Kernel> MakeCudaKernel(const ShuffleDraw& draw) {
  return std::make_unique<cuda::JaxShuffleKernel>(draw);
}

}  // namespace tensorand::frameworks::jax
