// NumPy's choice with probabilities, and Python's with weights.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/streams/numpy/standard.h"
#include "kernels/streams/numpy/tile.h"

namespace tensorand::frameworks {

// NumPy divides the running sums of the weights by their total, and Python multiplies its fraction.
enum class Scaled : bool { kSums, kFraction };

// Turns weights into their running sums.
inline void Accumulate(std::span<double> row, Scaled scaled) {
  for (size_t i = 1; i < row.size(); ++i) row[i] += row[i - 1];
  if (scaled == Scaled::kFraction) return;
  for (const double total = row.back(); double& sum : row) sum /= total;
}

// How many sums, other than the last, are at most the fraction's share of the last. It does not
// branch on them, so searches overlap.
inline int64_t CategoryOf(double fraction, std::span<const double> sums) {
  const double target = fraction * sums.back();
  size_t first = 0;
  for (size_t left = sums.size(); left > 1; left -= left / 2) {
    first += static_cast<size_t>(sums[first + left / 2 - 1] <= target) * (left / 2);
  }
  return static_cast<int64_t>(first);
}

inline std::vector<double> WeightsFrom(const uint64_t* numbers, size_t count) {
  std::vector<double> weights(count);
  std::ranges::transform(std::span(numbers, count), weights.begin(), BitCast<double, uint64_t>);
  return weights;
}

template <typename Engine>
std::unique_ptr<Sequence> OpenWithReplacement(const TensorSpec& tensor, const Engine& start,
                                              Scaled scaled) {
  const OperandMap map = ArgumentMaps::Of(tensor).value().maps[0];
  std::vector<double> sums = WeightsFrom(map.numbers, map.size);
  for (size_t row = 0; row < sums.size(); row += map.row_length) {
    Accumulate({&sums[row], map.row_length}, scaled);
  }
  return SequenceOf<Engine>(start, [map, sums = std::move(sums), dtype = tensor.dtype,
                                    next = uint64_t{0}](Engine& engine, size_t count,
                                                        std::byte* out) mutable {
    const uint64_t first = std::exchange(next, next + count);
    if (out == nullptr) return engine.Skip(count * sizeof(double) / sizeof(typename Engine::Word));
    TileOf<double> fractions;
    TileOf<int64_t> categories;
    FillFractions(engine, std::span(fractions.data(), count));
    for (size_t i = 0; i < count;) {
      const OperandMap::Stretch stretch = map.At(first + i);
      const std::span<const double> row(&sums[stretch.first], map.row_length);
      // A step of 1 is between rows that have one weight and one sample.
      const size_t end = stretch.step == 0 ? std::min<uint64_t>(count, i + stretch.count) : i + 1;
      for (; i < end; ++i) categories[i] = CategoryOf(fractions[i], row);
    }
    StoreAs<int64_t>(dtype, {categories.data(), count}, out);
  });
}

// NumPy draws as many as it lacks, keeps those that are new, and takes away their weights.
template <typename Engine>
std::unique_ptr<Sequence> OpenWithoutReplacement(const TensorSpec& tensor, const Engine& start) {
  const auto make = [map = ArgumentMaps::Of(tensor).value().maps[0]](Engine& engine, uint64_t first,
                                                                     std::span<int64_t> row,
                                                                     Pacer& pacer) -> absl::Status {
    std::vector<double> weights = WeightsFrom(&map.numbers[map.At(first).first], map.row_length);
    std::vector<double> sums;
    for (size_t found = 0; found < row.size();) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step(weights.size()));
      sums = weights;
      Accumulate(sums, Scaled::kSums);
      const std::span lacking = row.subspan(found);
      for (int64_t& category : lacking) {
        TENSORAND_RETURN_IF_ERROR(pacer.Step());
        category = CategoryOf(NextFraction(engine), sums);
      }
      for (const int64_t category : lacking) {
        if (std::exchange(weights[category], 0) != 0) row[found++] = category;
      }
    }
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<Engine, int64_t>>(tensor.dtype, LastSize(tensor.shape), start,
                                                        make);
}

template <typename Engine>
std::unique_ptr<Sequence> OpenCategorical(const Recipe& recipe, const Engine& engine) {
  return std::get<Categorical>(recipe.tensor.distribution).replace
             ? OpenWithReplacement(recipe.tensor, engine, Scaled::kSums)
             : OpenWithoutReplacement(recipe.tensor, engine);
}

inline Cost CostOfCategorical(const Recipe& recipe) {
  constexpr double kSearch = 100;
  const TensorSpec& tensor = recipe.tensor;
  if (std::get<Categorical>(tensor.distribution).replace) {
    const auto weights = static_cast<double>(ElementCount(tensor.operands.front().shape));
    const auto elements = static_cast<double>(std::max<int64_t>(ElementCount(tensor.shape), 1));
    return SequentialCost(recipe, kSearch + 2 * weights / elements, sizeof(double) * weights);
  }
  // A round finds at least one, and takes away most of the weight unless few are lacking.
  const auto samples = static_cast<double>(std::max<int64_t>(LastSize(tensor.shape), 1));
  const auto weights = static_cast<double>(RowLength(tensor));
  return SequentialCost(recipe, Min(samples, 32.0) * (kSearch / 4 + 3 * weights / samples),
                        sizeof(double) * (2 * weights + samples));
}

// So that no row's sum overflows.
inline absl::Status CheckWeight(const Categorical& categorical, DType /*dtype*/) {
  if (categorical.weights <= 1e300) return absl::OkStatus();
  return InvalidField("weights", "must be at most 1e300, not ", Shortest(categorical.weights));
}

}  // namespace tensorand::frameworks
