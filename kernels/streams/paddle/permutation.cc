#include "kernels/streams/paddle/permutation.h"

#include <array>
#include <optional>
#include <utility>

#include "absl/numeric/int128.h"
#include "kernels/streams/engines/table_sequence.h"

namespace tensorand::frameworks {
namespace {

// The places that the elements i and i + 1 are swapped with, each at most its own. They are the two
// digits of one integer, by Lemire's method.
std::array<uint64_t, 2> NextPlaces(Twister64& engine, uint64_t i) {
  const uint64_t range = (i + 1) * (i + 2);
  while (true) {
    const absl::uint128 first = absl::uint128{engine.Next()} * (i + 1);
    const absl::uint128 second = absl::uint128{absl::Uint128Low64(first)} * (i + 2);
    const uint64_t rest = absl::Uint128Low64(second);
    if (rest >= range || rest >= (0 - range) % range) {
      return {absl::Uint128High64(first), absl::Uint128High64(second)};
    }
  }
}

// The elements go in pairs. Of an odd number, the first is left out.
class Shuffled final : public TableSequence<uint32_t> {
 public:
  Shuffled(const TensorSpec& tensor, const Twister64& engine)
      : TableSequence(tensor), engine_(engine) {}

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(PacedLoop(
        elements / 2, stop, [&](uint64_t pair) { NextPlaces(engine_, elements % 2 + 2 * pair); }));
    return Position{.engine = engine_.Save()};
  }

  std::optional<Position> Reached() const override { return Position{.engine = engine_.Save()}; }

 private:
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    uint64_t i = table.size() % 2;
    return ForEachTile(table.size() / 2, stop, [&](size_t pairs) {
      // A large table misses the cache at every swap, so a tile's places are all fetched first.
      std::array<std::array<uint64_t, 2>, kLongestTile> places;
      for (size_t pair = 0; pair < pairs; ++pair) {
        places[pair] = NextPlaces(engine_, i + 2 * pair);
        for (const uint64_t place : places[pair]) __builtin_prefetch(&table[place]);
      }
      for (size_t pair = 0; pair < pairs; ++pair) {
        for (const uint64_t place : places[pair]) std::swap(table[i++], table[place]);
      }
      return absl::OkStatus();
    });
  }

  Twister64 engine_;
};

}  // namespace

std::unique_ptr<Sequence> OpenPaddlePermutation(const TensorSpec& tensor, const Twister64& engine) {
  return std::make_unique<Shuffled>(tensor, engine);
}

Cost CostOfPaddlePermutation(const Recipe& recipe) {
  return SequentialCost(recipe, 2, 4 * static_cast<double>(ElementCount(recipe.tensor.shape)));
}

}  // namespace tensorand::frameworks
