#include "kernels/streams/torch/permutation.h"

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <numeric>
#include <utility>

#include "kernels/streams/engines/table_sequence.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

// From this size PyTorch shuffles inside out, with two words for each element.
constexpr uint64_t kLeastLong = std::numeric_limits<uint32_t>::max() / 20;

bool IndicesFit32Bits(uint64_t size) { return size <= std::numeric_limits<uint32_t>::max(); }

template <typename Index>
class Shuffled final : public TableSequence<Index> {
 public:
  Shuffled(const TensorSpec& tensor, const TorchGenerator& generator)
      : TableSequence<Index>(tensor), generator_(generator) {}

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& /*stop*/) override {
    generator_.Skip(elements < kLeastLong ? elements - 1 : 2 * elements);
    return Position{.engine = generator_.Save()};
  }

 private:
  absl::Status Shuffle(std::span<Index> table, const StopToken& stop) override {
    const uint64_t size = table.size();
    const bool is_long = size >= kLeastLong;
    uint64_t i = 0;
    return ForEachTile(is_long ? size : size - 1, stop, [&](size_t count) {
      std::array<uint32_t, 2 * kLongestTile> words;
      generator_.Fill(words.data(), is_long ? 2 * count : count);
      // A large table misses the cache at every swap, so a tile's places are all fetched first.
      std::array<Index*, kLongestTile> others;
      for (size_t k = 0; k < count; ++k) {
        const uint64_t place = i + k;
        others[k] = &table[is_long ? Joined(&words[2 * k]) % (place + 1)
                                   : place + words[k] % static_cast<uint32_t>(size - place)];
        __builtin_prefetch(others[k]);
      }
      for (size_t k = 0; k < count; ++k, ++i) std::swap(table[i], *others[k]);
      return absl::OkStatus();
    });
  }

  TorchGenerator generator_;
};

}  // namespace

Cost CostOfTorchPermutation(const Recipe& recipe) {
  const uint64_t size = ElementCount(recipe.tensor.shape);
  return SequentialCost(recipe, size < kLeastLong ? 1 : 2,
                        static_cast<double>(size) * (IndicesFit32Bits(size) ? 4 : 8));
}

std::unique_ptr<Sequence> OpenTorchPermutation(const TensorSpec& tensor,
                                               const TorchGenerator& generator) {
  if (IndicesFit32Bits(ElementCount(tensor.shape))) {
    return std::make_unique<Shuffled<uint32_t>>(tensor, generator);
  }
  return std::make_unique<Shuffled<uint64_t>>(tensor, generator);
}

}  // namespace tensorand::frameworks
