// torch.randperm on a GPU, which sorts by random keys and then shuffles the ties. It needs the
// whole tensor in memory. Paddle's is the same but for its keys.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "kernels/streams/torch/cuda_draws.h"

namespace tensorand::frameworks {

struct TorchShuffle {
  // Plain data, so that it can be an argument of a GPU kernel.
  struct Rules {
    TENSORAND_INLINE bool has_wide_keys() const { return bits > 32; }

    // The keys are signed, which shows only when the sort reaches the top bit.
    TENSORAND_INLINE uint64_t SortKey(uint64_t drawn) const {
      return (bits == 32 ? drawn ^ 0x80000000U : drawn) & ((uint64_t{1} << tied_bits) - 1);
    }

    // A run of equal keys is shuffled by the thread at its start.
    template <typename Item>
    TENSORAND_INLINE void ShuffleTies(Item* items, uint64_t first, uint64_t end) const {
      if (end - first < 2) return;
      ThreadPhilox engine(key, first, offset);
      for (uint64_t last = end - 1; last > first; --last) {
        std::swap(items[last], items[first + engine.Next() % (last - first + 1)]);
      }
    }

    int bits;       // that are sorted by
    int tied_bits;  // in which neighbours must then be equal to tie
    PhiloxKey key;
    uint64_t offset = 0;  // after the keys
  };

  Recipe recipe;
  uint64_t size;
  GridDraw keys;  // of 32 or 64 bits
  Rules rules;
  uint64_t offset_after;
};

// Enough for nine sorts in ten to have no tie.
int ShuffleKeyBits(uint64_t size);

TorchShuffle TorchShuffleOf(const Recipe& recipe);
std::unique_ptr<Kernel> MakeCpuKernel(const TorchShuffle& draw);
absl::Status CheckTorchShuffle(const Recipe& recipe);
Cost CostOfTorchShuffle(const Recipe& recipe);

template <typename Backend>
TableRow ShuffleRow(DTypes dtypes, TorchShuffle (*shuffle)(const Recipe&)) {
  const auto kernel = [shuffle](const Recipe& recipe) {
    return Backend::KernelOf(shuffle(recipe));
  };
  const auto advance = [shuffle](const Recipe& recipe, const StopToken& /*stop*/) {
    return Position{shuffle(recipe).offset_after};
  };
  return {Permutation{}, std::move(dtypes), CheckTorchShuffle, CostOfTorchShuffle,
          kernel,        advance,           Backend::kName};
}

}  // namespace tensorand::frameworks
