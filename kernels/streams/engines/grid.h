// Which Philox block PyTorch and Paddle take each value from on a GPU.
//
// They launch as many threads as the card holds, or fewer for a small tensor. In each round, thread
// t takes the block whose counter has the halves offset / 4 + round and t, and makes a value for
// each of the block's lanes. A launch's values are laid out by round, then lane, then thread.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/math/portable.h"

namespace tensorand::frameworks {

// One of the framework's kernel launches.
struct GridLaunch {
  uint64_t start;  // its first value
  uint64_t size;
  uint64_t threads;
  uint64_t offset;  // the generator's, in 32-bit words
};

struct GridRules {
  uint64_t seed;
  uint64_t offset;
  uint64_t size;  // values in each plane
  uint64_t most_threads;
  // What the framework takes a block to yield when it works out how far to move the generator.
  uint64_t counted_lanes;
  // PyTorch halves anything longer, again and again, and launches for each piece.
  uint64_t longest_launch = ~uint64_t{0};
  // Paddle makes the real and the imaginary parts as two tensors, one after the other.
  uint64_t planes = 1;
};

// Plain data, so that it can be an argument of a GPU kernel.
class Grid {
 public:
  static constexpr uint64_t kBlockThreads = 256;

  // `rules.longest_launch` must be at least 2^28.
  explicit Grid(const GridRules& rules) : key_(rules.seed), rules_(rules) {
    if (rules.size == 0) return;
    int depth = 0;
    while ((rules.size >> depth) >= rules.longest_launch) ++depth;
    for (; depth >= 0; --depth) {
      for (const uint64_t extra : {0, 1}) {
        const uint64_t size = (rules.size >> depth) + extra;
        words_[depth][extra] =
            size <= rules.longest_launch
                ? WordsOfLaunch(size)
                : WordsOf(size / 2, depth + 1) + WordsOf(size - size / 2, depth + 1);
      }
    }
    // PyTorch moves the generator for the whole tensor before it finds that it must split it.
    wasted_words_ = rules.size > rules.longest_launch ? WordsOfLaunch(rules.size) : 0;
  }

  TENSORAND_INLINE const PhiloxKey& key() const { return key_; }
  TENSORAND_INLINE uint64_t planes() const { return rules_.planes; }

  // The generator's offset when it comes to `plane`, or after the draw if that is planes().
  TENSORAND_INLINE uint64_t OffsetAt(uint64_t plane) const {
    return rules_.offset + wasted_words_ + plane * words_[0][0];
  }

  TENSORAND_INLINE GridLaunch LaunchOf(uint64_t value, uint64_t plane) const {
    GridLaunch launch{.start = 0, .size = rules_.size, .threads = 0, .offset = OffsetAt(plane)};
    for (int depth = 1; launch.size > rules_.longest_launch; ++depth) {
      const uint64_t half = launch.size / 2;
      const bool second = value - launch.start >= half;
      launch.start += second ? half : 0;
      launch.offset += second ? WordsOf(half, depth) : 0;
      launch.size = second ? launch.size - half : half;
    }
    launch.threads = ThreadsFor(launch.size);
    return launch;
  }

 private:
  static constexpr int kDepths = 37;  // enough to halve 2^63 down to 2^28

  TENSORAND_INLINE uint64_t ThreadsFor(uint64_t size) const {
    const uint64_t enough = (size + kBlockThreads - 1) / kBlockThreads * kBlockThreads;
    return enough < rules_.most_threads ? enough : rules_.most_threads;
  }

  uint64_t WordsOfLaunch(uint64_t size) const {
    return 4 * ((size - 1) / (rules_.counted_lanes * ThreadsFor(size)) + 1);
  }

  // The words that all the launches for one piece take. Pieces of one depth have one of two sizes.
  TENSORAND_INLINE uint64_t WordsOf(uint64_t size, int depth) const {
    return words_[depth][size - (rules_.size >> depth)];
  }

  PhiloxKey key_;
  GridRules rules_;
  uint64_t wasted_words_ = 0;
  std::array<std::array<uint64_t, 2>, kDepths> words_{};
};

}  // namespace tensorand::frameworks
