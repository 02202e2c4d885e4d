#include "kernels/streams/jax/cpu_kernel.h"

#include <array>
#include <numeric>
#include <utility>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/pacer.h"
#include "kernels/streams/engines/table_sequence.h"

namespace tensorand::frameworks::jax {
namespace {

template <typename S>
class SamplerKernel final : public GroupKernel {
  using Value = typename S::Value;
  static constexpr size_t kGroup = 8;

 public:
  explicit SamplerKernel(const S& sampler)
      : GroupKernel({kGroup, sizeof(Value)}), sampler_(sampler) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) std::array<uint32_t, kTileGroups * kGroup> highs;
    alignas(64) std::array<uint32_t, kTileGroups * kGroup> lows;
    for (size_t group = 0; group < count; ++group) {
      const auto [high, low] = ThreefryPair::Of(numbers[group] * kGroup);
      for (uint32_t i = 0; i < kGroup; ++i) {
        highs[group * kGroup + i] = high;
        lows[group * kGroup + i] = low + i;
      }
    }
    VectorLoop(count * kGroup,
               [&highs, &lows, sampler = sampler_, values = reinterpret_cast<Value*>(out)](
                   size_t i) { values[i] = sampler({highs[i], lows[i]}); });
  }

  S sampler_;
};

class Sorted final : public TableSequence<uint32_t> {
  using Keys = BitsSampler<uint32_t>;

 public:
  Sorted(const TensorSpec& tensor, const jax::Shuffle& shuffle)
      : TableSequence(tensor), shuffle_(shuffle) {}

  // The stream moves on without its values.
  absl::StatusOr<Position> RunToEnd(uint64_t /*elements*/, const StopToken& /*stop*/) override {
    std::abort();
  }

 private:
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    TENSORAND_ASSIGN_OR_RETURN(const Memory<uint64_t> memory, Allocate<uint64_t>());
    const std::span items(memory.get(), table.size());
    for (int round = 0; round < shuffle_.rounds; ++round) {
      TENSORAND_RETURN_IF_ERROR(Sort(shuffle_.keys.at(round), items, stop));
      TENSORAND_RETURN_IF_ERROR(PacedLoop(items.size(), stop, [=](size_t i) {
        items[i] = table[static_cast<uint32_t>(items[i])];
      }));
      TENSORAND_RETURN_IF_ERROR(PacedLoop(
          items.size(), stop, [=](size_t i) { table[i] = static_cast<uint32_t>(items[i]); }));
    }
    return absl::OkStatus();
  }

  // A place below its key makes any sort stable.
  static void MakeItems(const Keys& keys, size_t first, size_t count, uint64_t* out) {
    VectorLoop(count, [=](size_t i) {
      out[i] = uint64_t{keys({0, static_cast<uint32_t>(first + i)})} << 32 | (first + i);
    });
  }

  template <typename Visit>
  static absl::Status ForEachItem(const Keys& keys, size_t size, const StopToken& stop,
                                  const Visit& visit) {
    size_t done = 0;
    return ForEachTile(size, stop, [&](size_t count) {
      alignas(64) std::array<uint64_t, kLongestTile> tile;
      MakeItems(keys, std::exchange(done, done + count), count, tile.data());
      for (size_t i = 0; i < count; ++i) visit(tile[i]);
      return absl::OkStatus();
    });
  }

  // One long sort could not be stopped. The keys are uniform, so their top bits deal them into
  // even heaps, each of which is sorted in some tens of milliseconds.
  static absl::Status Sort(const Keys& keys, std::span<uint64_t> items, const StopToken& stop) {
    constexpr size_t kLargestHeap = size_t{1} << 22;
    if (items.size() <= kLargestHeap) {
      MakeItems(keys, 0, items.size(), items.data());
      hwy::VQSort(items.data(), items.size(), hwy::SortAscending());
      return absl::OkStatus();
    }
    constexpr int kHeapBits = 10;
    std::array<size_t, size_t{1} << kHeapBits> places{};
    const auto place_of = [&](uint64_t item) -> size_t& {
      return places[item >> (64 - kHeapBits)];
    };
    TENSORAND_RETURN_IF_ERROR(
        ForEachItem(keys, items.size(), stop, [&](uint64_t item) { ++place_of(item); }));
    std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
    TENSORAND_RETURN_IF_ERROR(ForEachItem(keys, items.size(), stop,
                                          [&](uint64_t item) { items[place_of(item)++] = item; }));
    size_t first = 0;
    for (const size_t end : places) {
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      hwy::VQSort(items.data() + first, end - first, hwy::SortAscending());
      first = end;
    }
    return absl::OkStatus();
  }

  jax::Shuffle shuffle_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const Sampler& sampler) {
  const auto make = []<typename S>(const S& chosen) -> std::unique_ptr<Kernel> {
    return std::make_unique<SamplerKernel<S>>(chosen);
  };
  return std::visit(make, sampler);
}

std::unique_ptr<Kernel> MakeCpuKernel(const ShuffleDraw& draw) {
  const auto open = [shuffle = draw.shuffle](const Recipe& recipe) -> std::unique_ptr<Sequence> {
    return std::make_unique<Sorted>(recipe.tensor, shuffle);
  };
  return MakeSequentialKernel(draw.recipe, open);
}

}  // namespace tensorand::frameworks::jax
