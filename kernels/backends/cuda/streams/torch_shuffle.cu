#include "kernels/backends/cuda/launch/shuffle_kernel.cuh"
#include "kernels/backends/cuda/streams/grid_launch.h"
#include "kernels/backends/cuda/streams/torch_shuffle.h"

namespace tensorand::frameworks {
namespace {

// Wide keys were drawn into `keys`, and narrow ones into `values`.
struct NumberKeys {
  __device__ void operator()(uint64_t place) const {
    keys[place] = rules.SortKey(rules.has_wide_keys() ? keys[place] : values[place]);
    values[place] = static_cast<uint32_t>(place);
  }

  TorchShuffle::Rules rules;
  uint64_t* keys;
  uint32_t* values;
};

struct ShuffleTies {
  __device__ void operator()(uint64_t first) const {
    if (first > 0 && keys[first - 1] == keys[first]) return;
    uint64_t end = first + 1;
    while (end < size && keys[end] == keys[first]) ++end;
    rules.ShuffleTies(values, first, end);
  }

  TorchShuffle::Rules rules;
  uint64_t size;
  const uint64_t* keys;
  uint32_t* values;
};

class TorchShuffleKernel final : public cuda::ShuffleKernel {
 public:
  explicit TorchShuffleKernel(const TorchShuffle& draw)
      : ShuffleKernel(draw.recipe.tensor), keys_(draw.keys), rules_(draw.rules) {}

 private:
  absl::Status Shuffle(cuda::Pairs& pairs, uint32_t size, cudaStream_t stream) const override {
    void* drawn = pairs.values.get();
    if (rules_.has_wide_keys()) drawn = pairs.keys.get();
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(frameworks::Launch(keys_, Runs::Single(0, size), drawn, stream)));
    const NumberKeys number{rules_, pairs.keys.get(), pairs.values.get()};
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cuda::LaunchForEach(number, size, stream)));
    TENSORAND_RETURN_IF_ERROR(pairs.Sort(size, rules_.bits, stream));
    const ShuffleTies shuffle{rules_, size, pairs.keys.get(), pairs.values.get()};
    return CudaStatus(cuda::LaunchForEach(shuffle, size, stream));
  }

  GridDraw keys_;
  TorchShuffle::Rules rules_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCudaKernel(const TorchShuffle& draw) {
  return std::make_unique<TorchShuffleKernel>(draw);
}

}  // namespace tensorand::frameworks
