#include <algorithm>

#include "kernels/backends/cuda/fill.cuh"
#include "kernels/streams/native/cuda_launch.h"

namespace tensorand::native {
namespace {

// A group is one Philox block, or the part of one that gives 16 bytes. Computing a block twice is
// quicker than storing more, because neighbouring threads' stores would no longer be adjacent.
template <typename S>
struct WordSource {
  using Value = typename S::Value;
  using Word = typename S::Word;
  static constexpr int kGroup = sizeof(PhiloxBlock) / std::max(sizeof(Word), sizeof(Value));
  static constexpr int kParts = sizeof(PhiloxBlock) / sizeof(Word) / kGroup;

  S sampler;
  DrawBits bits;

  __device__ static Word WordOf(const PhiloxBlock& block, int i) {
    if constexpr (sizeof(Word) == 2) {
      return static_cast<Word>(block[i / 2] >> (16 * (i % 2)));
    } else if constexpr (sizeof(Word) == 4) {
      return block[i];
    } else {
      return (uint64_t{block[2 * i + 1]} << 32) | block[2 * i];
    }
  }

  // Out of line, so that the rare path adds no registers or code to the common one.
  __device__ __noinline__ Value Decide(Word word, uint64_t position) const
    requires NeedsExtraWords<S>
  {
    return sampler.Decide(word, bits, position);
  }

  __device__ __forceinline__ void operator()(uint64_t group, Value* out) const {
    PhiloxBlock block = bits.Block(group / kParts);
    // Moves this group's part to the front.
    if (kParts > 1 && group % kParts >= kParts / 2) block = {block[2], block[3]};
    if (kParts > 2 && group % 2 == 1) block[0] = block[1];
    Word words[kGroup];
#pragma unroll
    for (int i = 0; i < kGroup; ++i) words[i] = WordOf(block, i);
#pragma unroll
    for (int i = 0; i < kGroup; i += S::kArity) sampler(words + i, out + i);
    if constexpr (NeedsExtraWords<S>) {
      bool undecided = false;
#pragma unroll
      for (int i = 0; i < kGroup; ++i) undecided |= sampler.Undecided(words[i]);
      if (!undecided) return;
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        if (sampler.Undecided(words[i])) out[i] = Decide(words[i], group * kGroup + i);
      }
    }
  }
};

template <typename S>
struct PositionSource {
  using Value = typename S::Value;
  static constexpr int kGroup = 1;

  S sampler;

  __device__ void operator()(uint64_t position, Value* out) const { *out = sampler(position); }
};

}  // namespace

cudaError_t Launch(const Sampler& sampler, const DrawBits& bits, const Runs& runs, void* out,
                   cudaStream_t stream) {
  const auto launch = [&]<typename S>(const S& chosen) {
    if constexpr (WordSampler<S>) {
      return cuda::LaunchFill(WordSource<S>{chosen, bits}, runs, out, stream);
    } else {
      return cuda::LaunchRagged(PositionSource<S>{chosen}, runs,
                                static_cast<typename S::Value*>(out), stream);
    }
  };
  return std::visit(launch, sampler);
}

}  // namespace tensorand::native
