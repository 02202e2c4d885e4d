// Draws in which each of a framework's GPU threads has a generator of its own, as cuRAND's
// curand_init(seed, thread, offset) makes it.
#pragma once

#include <cstdint>

#include "kernels/math/divisor.h"
#include "kernels/math/philox.h"
#include "kernels/streams/engines/scalar_sampler.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

class ThreadPhilox {
 public:
  // `offset` counts words.
  TENSORAND_INLINE ThreadPhilox(const PhiloxKey& key, uint64_t thread, uint64_t offset)
      : key_(key), thread_(thread), offset_(offset / 4 * 4) {
    while (offset_ < offset) Next();
  }

  // The words move down, since an index would take the block out of a GPU's registers.
  TENSORAND_INLINE uint32_t Next() {
    block_ = offset_ % 4 == 0 ? Philox(key_, offset_ / 4, thread_)
                              : PhiloxBlock{block_[1], block_[2], block_[3], 0};
    ++offset_;
    return block_[0];
  }

 private:
  const PhiloxKey& key_;
  uint64_t thread_;
  uint64_t offset_;
  PhiloxBlock block_{};
};

// The tensor is cut into blocks of `turns` * `block_threads` elements. In each turn, a block's
// threads make its next `block_threads` elements, each going on with its own generator.
struct ThreadRules {
  uint64_t words;  // that a draw moves the offset by, whatever its size and however many it uses
  uint64_t turns = 1;
  uint64_t block_threads = 1;
};

// Makes the elements of runs, one call for each. Plain data, so that it can be an argument of a GPU
// kernel.
template <typename Sampler, typename T>
class ThreadSource {
 public:
  using Value = T;

  ThreadSource(const Recipe& recipe, const ThreadRules& rules)
      : distribution_(std::get<typename Sampler::Parameters>(recipe.tensor.distribution)),
        key_(recipe.start.seed),
        offset_(recipe.start.position.offset),
        rules_(rules),
        by_block_threads_(rules.block_threads),
        by_turns_(rules.turns) {}

  // For element `index` of the run of `length` that begins at `start`, and goes to `out`. A
  // thread's first element in the run makes its later ones too, so no thread is run twice.
  TENSORAND_INLINE void operator()(const ArgumentMaps& maps, uint64_t start, uint64_t length,
                                   uint64_t index, T* out) const {
    const uint64_t width = rules_.block_threads;
    const uint64_t line = by_block_threads_.Divide(start + index);
    const uint64_t block = by_turns_.Divide(line);
    if (line != block * rules_.turns && index >= width) return;
    const uint64_t lane = start + index - line * width;
    ThreadPhilox engine(key_, block * width + lane, offset_);
    const uint64_t end = Min(start + length, (block + 1) * rules_.turns * width);
    for (uint64_t place = block * rules_.turns * width + lane; place < end; place += width) {
      const T value = Sampler::Sample(engine, ParametersAt(distribution_, maps, place));
      if (place >= start) out[place - start] = value;
    }
  }

 private:
  typename Sampler::Parameters distribution_;
  PhiloxKey key_;
  uint64_t offset_;
  ThreadRules rules_;
  Divisor by_block_threads_;
  Divisor by_turns_;
};

template <typename Source>
struct ThreadDraw {
  Source source;
  const TensorSpec& tensor;
};

}  // namespace tensorand::frameworks
