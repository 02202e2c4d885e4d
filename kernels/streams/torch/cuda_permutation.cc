#include "kernels/streams/torch/cuda_permutation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <new>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "kernels/base/pacer.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/rules.h"
#include "kernels/streams/engines/table_sequence.h"

namespace tensorand::frameworks {
namespace {

// Keys stay shorter than 64 bits up to here.
constexpr int64_t kLongest = int64_t{1} << 30;

struct Item {
  uint64_t key;
  uint64_t index;
};

class SortedShuffle final : public TableSequence<uint32_t> {
 public:
  explicit SortedShuffle(const TorchShuffle& draw)
      : TableSequence(draw.recipe.tensor), draw_(draw), size_(draw_.size) {}

  absl::StatusOr<Position> RunToEnd(uint64_t /*elements*/, const StopToken& /*stop*/) override {
    return Position{draw_.offset_after};
  }

 private:
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    TENSORAND_ASSIGN_OR_RETURN(const Memory<Item> first, Allocate<Item>());
    TENSORAND_ASSIGN_OR_RETURN(const Memory<Item> second, Allocate<Item>());
    items_ = {first.get(), size_};
    std::span<Item> spare(second.get(), size_);
    TENSORAND_RETURN_IF_ERROR(draw_.rules.has_wide_keys() ? DrawKeys<uint64_t>(stop)
                                                          : DrawKeys<uint32_t>(stop));
    // Digits of about equal length keep the table of places small for a short shuffle.
    const int bits = draw_.rules.bits;
    for (int shift = 0, left = (bits + kMostDigitBits - 1) / kMostDigitBits; left > 0; --left) {
      const int digit_bits = (bits - shift) / left;
      TENSORAND_RETURN_IF_ERROR(SortByDigit(shift, digit_bits, spare, stop));
      std::swap(items_, spare);
      shift += digit_bits;
    }
    TENSORAND_RETURN_IF_ERROR(ShuffleTies(stop));
    return PacedLoop(size_, stop,
                     [&](uint64_t i) { table[i] = static_cast<uint32_t>(items_[i].index); });
  }

  template <typename Key>
  absl::Status DrawKeys(const StopToken& stop) {
    const std::unique_ptr<Kernel> kernel = MakeCpuKernel(draw_.keys);
    uint64_t index = 0;
    return ForEachTile(size_, stop, [&](size_t count) {
      std::array<Key, kLongestTile> drawn;
      TENSORAND_RETURN_IF_ERROR(kernel->Fill(Runs::Single(index, count),
                                             reinterpret_cast<std::byte*>(drawn.data()), {stop}));
      const uint64_t first = std::exchange(index, index + count);
      for (size_t i = 0; i < count; ++i) {
        items_[first + i] = {draw_.rules.SortKey(drawn[i]), first + i};
      }
      return absl::OkStatus();
    });
  }

  // One stable pass of a radix sort.
  absl::Status SortByDigit(int shift, int bits, std::span<Item> sorted,
                           const StopToken& stop) const {
    std::vector<uint32_t> places(size_t{1} << bits);
    const std::span<const Item> items = items_;
    const auto place = [=, mask = places.size() - 1, at = places.data()](uint64_t i) -> uint32_t& {
      return at[(items[i].key >> shift) & mask];
    };
    TENSORAND_RETURN_IF_ERROR(PacedLoop(size_, stop, [=](uint64_t i) { ++place(i); }));
    std::exclusive_scan(places.begin(), places.end(), places.begin(), uint32_t{0});
    return PacedLoop(size_, stop, [=](uint64_t i) { sorted[place(i)++] = items[i]; });
  }

  absl::Status ShuffleTies(const StopToken& stop) {
    Pacer pacer(stop);
    for (uint64_t first = 0, end = 0; first < size_; first = end) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      while (end < size_ && items_[end].key == items_[first].key) ++end;
      draw_.rules.ShuffleTies(items_.data(), first, end);
    }
    return absl::OkStatus();
  }

  static constexpr int kMostDigitBits = 11;

  TorchShuffle draw_;
  uint64_t size_;
  std::span<Item> items_;  // during Shuffle
};

}  // namespace

int ShuffleKeyBits(uint64_t size) {
  const auto n = static_cast<double>(size);
  return static_cast<int>(std::ceil(std::log2(n - (6 * n * n + 1) / (std::log(0.9) * 12))));
}

TorchShuffle TorchShuffleOf(const Recipe& recipe) {
  const int64_t size = ElementCount(recipe.tensor.shape);
  const int bits = ShuffleKeyBits(size);
  TorchShuffle::Rules rules{bits, bits, PhiloxKey(recipe.start.seed)};
  const bool wide = rules.has_wide_keys();
  const RandInt range = wide ? RandInt{INT64_MIN, INT64_MAX} : RandInt{INT32_MIN, INT32_MAX};
  const TorchCudaDraw keys =
      TorchCudaDrawOf(range, {recipe.start, {range, {size}, wide ? DType::kInt64 : DType::kInt32}});
  rules.offset = keys.offset_after;
  return {recipe, static_cast<uint64_t>(size), std::get<GridDraw>(keys.kernel), rules,
          rules.offset + (size + 3) / 4 * 4};
}

std::unique_ptr<Kernel> MakeCpuKernel(const TorchShuffle& draw) {
  return MakeSequentialKernel(draw.recipe, [draw](const Recipe& /*recipe*/) {
    return std::make_unique<SortedShuffle>(draw);
  });
}

absl::Status CheckTorchShuffle(const Recipe& recipe) {
  return CheckPermutationSize(recipe, kLongest);
}

Cost CostOfTorchShuffle(const Recipe& recipe) {
  const uint64_t size = ElementCount(recipe.tensor.shape);
  return {.sequential_words = 2 * size,
          .scratch_bytes = size * (2 * sizeof(Item) + sizeof(uint32_t))};
}

}  // namespace tensorand::frameworks
