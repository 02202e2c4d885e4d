#include "kernels/backends/cuda/streams/jax_kernel.h"

#include "kernels/backends/cuda/launch/elements.cuh"
#include "kernels/backends/cuda/launch/launching_kernel.h"
#include "kernels/backends/cuda/launch/prepared_kernel.h"
#include "kernels/backends/cuda/launch/sort.h"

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

struct ReadTable {
  __device__ void operator()(uint64_t item) const {
    out.Store(item, int64_t{table[runs.PositionOf(item)]});
  }

  SlottedRuns runs;
  const uint32_t* table;
  Output out;
};

class ShuffleKernel final : public PreparedKernel {
 public:
  explicit ShuffleKernel(const jax::ShuffleDraw& draw)
      : shuffle_(draw.shuffle),
        size_(static_cast<uint32_t>(ElementCount(draw.recipe.tensor.shape))),
        type_(draw.recipe.tensor.dtype) {}

 private:
  absl::Status Prepare(cudaStream_t stream) override {
    TENSORAND_ASSIGN_OR_RETURN(Pairs pairs, Pairs::Make(size_, stream));
    for (int round = 0; round < shuffle_.rounds; ++round) {
      const DrawKeys draw{shuffle_.keys.at(round), round == 0, pairs.keys.get(),
                          pairs.values.get()};
      TENSORAND_RETURN_IF_ERROR(CudaStatus(LaunchForEach(draw, size_, stream)));
      TENSORAND_RETURN_IF_ERROR(pairs.Sort(size_, 32, stream));
    }
    TENSORAND_ASSIGN_OR_RETURN(table_, Keep<uint32_t>(std::move(pairs.values)));
    return absl::OkStatus();
  }

  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) override {
    return CudaStatus(LaunchForEach(ReadTable{SlottedRuns(runs, 1), table_, {type_, out}},
                                    runs.count * runs.length, stream));
  }

  jax::Shuffle shuffle_;
  uint32_t size_;
  native::OutputType type_;
  const uint32_t* table_ = nullptr;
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
  return std::make_unique<cuda::ShuffleKernel>(draw);
}

}  // namespace tensorand::frameworks::jax
