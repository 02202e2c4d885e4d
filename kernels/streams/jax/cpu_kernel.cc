#include "kernels/streams/jax/cpu_kernel.h"

#include <array>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/streams/engines/table_sequence.h"
#include "kernels/streams/jax/draws.h"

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
 public:
  explicit Sorted(const Recipe& recipe)
      : TableSequence(recipe.tensor), shuffle_(ShuffleFor(recipe)) {}

  static absl::StatusOr<std::unique_ptr<Sequence>> Open(const Recipe& recipe,
                                                        const StopToken& /*stop*/) {
    return std::make_unique<Sorted>(recipe);
  }

  // The stream moves on without its values.
  absl::StatusOr<Position> RunToEnd(uint64_t /*elements*/, const StopToken& /*stop*/) override {
    std::abort();
  }

 private:
  // A place below its key makes any sort stable.
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    TENSORAND_ASSIGN_OR_RETURN(const Memory<uint64_t> memory, Allocate<uint64_t>());
    const std::span items(memory.get(), table.size());
    for (int round = 0; round < shuffle_.rounds; ++round) {
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      VectorLoop(items.size(), [to = items.data(), keys = shuffle_.keys.at(round)](size_t i) {
        to[i] = uint64_t{keys({0, static_cast<uint32_t>(i)})} << 32 | i;
      });
      hwy::VQSort(items.data(), items.size(), hwy::SortAscending());
      for (uint64_t& item : items) item = table[static_cast<uint32_t>(item)];
      std::ranges::copy(items, table.begin());
    }
    return absl::OkStatus();
  }

  jax::Shuffle shuffle_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const Recipe& recipe) {
  if (std::holds_alternative<Permutation>(recipe.tensor.distribution))
    return MakeSequentialKernel(recipe, Sorted::Open);
  return std::visit(
      []<typename S>(const S& sampler) -> std::unique_ptr<Kernel> {
        return std::make_unique<SamplerKernel<S>>(sampler);
      },
      SamplerFor(recipe));
}

}  // namespace tensorand::frameworks::jax
