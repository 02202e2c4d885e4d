// Permutations, and samples without replacement.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "kernels/streams/engines/rules.h"
#include "kernels/streams/engines/table_sequence.h"
#include "kernels/streams/numpy/integers.h"

namespace tensorand::frameworks {

inline constexpr int64_t kLongestShuffle = int64_t{1} << 32;

// Fisher and Yates's shuffle of 0 .. size-1, from the end. The tensor is what then lies at `first`
// and after it.
struct Swaps {
  int64_t size;
  int64_t count;  // of the last places, each of which is swapped with one up to it
  int64_t first = 0;
  bool reversed = false;
};

// kPlaces(last, places, engine) draws from 0 to `last`, then from 0 to one less, and so on.
template <typename Engine, auto kPlaces>
class Shuffled final : public TableSequence<uint32_t> {
 public:
  Shuffled(const Swaps& swaps, DType dtype, const Engine& engine)
      : TableSequence({Permutation{}, {swaps.size}, dtype}), swaps_(swaps), engine_(engine) {}

  absl::StatusOr<Position> RunToEnd(uint64_t /*elements*/, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(Swap({}, stop));
    return Position{.engine = engine_.Save()};
  }

  std::optional<Position> Reached() const override { return Position{.engine = engine_.Save()}; }

 private:
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(Swap(table, stop));
    const std::span tail = table.subspan(swaps_.first);
    if (swaps_.reversed) std::ranges::reverse(tail);
    if (swaps_.first > 0) std::ranges::copy(tail, table.begin());
    return absl::OkStatus();
  }

  // The places are drawn first, so that the reads of a large table overlap.
  absl::Status Swap(std::span<uint32_t> table, const StopToken& stop) {
    uint64_t last = swaps_.size - 1;
    return ForEachTile(swaps_.count, stop, [&](size_t count) {
      TileOf<uint32_t> places;
      kPlaces(last, std::span(places).first(count), engine_);
      for (size_t i = 0; !table.empty() && i < count; ++i) {
        std::swap(table[last - i], table[places[i]]);
      }
      last -= count;
      return absl::OkStatus();
    });
  }

  Swaps swaps_;
  Engine engine_;
};

// The integers that a sample already has.
class Taken {
 public:
  explicit Taken(size_t most) : slots_(std::bit_ceil(2 * most), kFree) {}

  void Expect(uint64_t value) const { __builtin_prefetch(&slots_[value & (slots_.size() - 1)]); }

  // Whether it is new. The values are random, so their low bits serve as a hash.
  bool Add(uint64_t value) {
    for (size_t slot = value;; ++slot) {
      uint64_t& held = slots_[slot & (slots_.size() - 1)];
      if (held == kFree || held == value) return std::exchange(held, value) == kFree;
    }
  }

 private:
  static constexpr uint64_t kFree = UINT64_MAX;

  std::vector<uint64_t> slots_;
};

// A sample comes from a table of all n integers where it is dense, and otherwise by way of Taken.
// Its library says which, by kIsDense(sample, values).
template <auto kIsDense>
struct SampleRules {
  static bool IsDense(const TensorSpec& tensor) {
    return kIsDense(std::get<Sample>(tensor.distribution), ElementCount(tensor.shape));
  }

  static Cost CostOf(const Recipe& recipe) {
    const auto values =
        static_cast<double>(std::max<int64_t>(ElementCount(recipe.tensor.shape), 1));
    const auto n = static_cast<double>(std::get<Sample>(recipe.tensor.distribution).n);
    return IsDense(recipe.tensor) ? SequentialCost(recipe, 4 * n / values, sizeof(uint32_t) * n)
                                  : SequentialCost(recipe, 50, 5 * sizeof(uint64_t) * values);
  }

  static absl::Status Check(const Recipe& recipe) {
    const int64_t values = ElementCount(recipe.tensor.shape);
    const int64_t n = std::get<Sample>(recipe.tensor.distribution).n;
    const bool dense = IsDense(recipe.tensor);
    if (dense ? n <= kLongestShuffle : values <= kLongestRow) return absl::OkStatus();
    return InvalidField(dense ? "n" : "shape", recipe.start.stream.name, " cannot sample ", values,
                        " of ", n, ", as its limit is ", dense ? kLongestShuffle : kLongestRow,
                        "; the native stream can");
  }
};

template <typename Engine>
void MaskedPlaces(uint64_t last, std::span<uint32_t> places, Engine& engine) {
  FillUpTo</*kMasked=*/true>(engine, places, [last](size_t i) { return last - i; });
}

inline void ScaledPlaces(uint64_t last, std::span<uint32_t> places, Pcg64& engine) {
  if (last + 1 == places.size()) {  // The only choice takes no bits.
    places.back() = 0;
    places = places.first(last);
  }
  FillUpTo</*kMasked=*/false>(engine, places, [last](size_t i) { return last - i; });
}

// A permutation, or RandomState's sample, which is the beginning of one.
template <typename Engine, auto kPlaces = MaskedPlaces<Engine>>
std::unique_ptr<Sequence> OpenShuffle(const Recipe& recipe, const Engine& engine) {
  const auto* sample = std::get_if<Sample>(&recipe.tensor.distribution);
  const int64_t size = sample != nullptr ? sample->n : ElementCount(recipe.tensor.shape);
  return std::make_unique<Shuffled<Engine, kPlaces>>(Swaps{size, size - 1}, recipe.tensor.dtype,
                                                     engine);
}

inline Cost CostOfShuffle(const Recipe& recipe) {
  const auto elements = static_cast<double>(ElementCount(recipe.tensor.shape));
  return SequentialCost(recipe, 4, sizeof(uint32_t) * elements);
}

inline absl::Status CheckShuffle(const Recipe& recipe) {
  return CheckPermutationSize(recipe, kLongestShuffle);
}

inline bool IsDenseForGenerator(const Sample& sample, int64_t values) {
  return sample.n > 10'000 && values > sample.n / (sample.shuffle ? 50 : 20);
}

inline bool IsDenseForRandomState(const Sample& /*sample*/, int64_t /*values*/) { return true; }

inline std::unique_ptr<Sequence> OpenGeneratorSample(const Recipe& recipe, const Pcg64& start) {
  const TensorSpec& tensor = recipe.tensor;
  const Sample sample = std::get<Sample>(tensor.distribution);
  const int64_t values = ElementCount(tensor.shape);
  if (IsDenseForGenerator(sample, values)) {
    return std::make_unique<Shuffled<Pcg64, ScaledPlaces>>(
        Swaps{sample.n, values, sample.n - values}, tensor.dtype, start);
  }
  // Floyd's method.
  const auto make = [sample](Pcg64& engine, uint64_t /*first*/, std::span<int64_t> row,
                             Pacer& pacer) -> absl::Status {
    const int64_t first_last = sample.n - std::ssize(row);
    for (int64_t last = first_last; int64_t& value : row) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      value = static_cast<int64_t>(Bounded(last++, engine));
    }
    Taken taken(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      taken.Expect(row[std::min(i + 16, row.size() - 1)]);
      if (!taken.Add(row[i])) taken.Add(row[i] = first_last + static_cast<int64_t>(i));
    }
    for (size_t i = row.size() - 1; sample.shuffle && i > 0; --i) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      std::swap(row[i], row[Bounded(i, engine)]);
    }
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<Pcg64, int64_t>>(tensor.dtype, values, start, make);
}

}  // namespace tensorand::frameworks
