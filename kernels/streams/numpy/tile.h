// The rows of NumPy's and Python's streams whose parameters may be tensors. Their sampler is a
// function of the engine and a Tile, which has each element's parameters and takes its value.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/streams/engines/row_sequence.h"
#include "kernels/streams/engines/sequential_rows.h"

namespace tensorand::frameworks {

template <typename T>
using TileOf = std::array<T, kLongestTile>;

class Tile {
 public:
  // The operands of `recipe` must be whole, and outlive it.
  explicit Tile(const Recipe& recipe);

  // Goes on to the next `count` elements, whose values go to `out` unless it is null.
  void Take(size_t count, std::byte* out);
  void PassOver(uint64_t count) { next_ += count; }

  size_t size() const { return size_; }
  DType dtype() const { return dtype_; }
  Arithmetic arithmetic() const { return arithmetic_; }
  bool has_operands() const {
    return std::ranges::any_of(maps_.maps, [](const auto& map) { return map.numbers != nullptr; });
  }

  // The parameters of element i, as numbered in the distribution.
  double real(size_t parameter, size_t i) const { return BitCast<double>(columns_[parameter][i]); }
  int64_t integer(size_t parameter, size_t i) const {
    return static_cast<int64_t>(columns_[parameter][i]);
  }

  // Stores value_of(0), value_of(1) and so on, which must be doubles, floats or int64s.
  template <typename ValueOf>
  void Write(const ValueOf& value_of) const {
    TileOf<decltype(value_of(0))> values;
    for (size_t i = 0; i < size_; ++i) values[i] = value_of(i);
    Store(values.data());
  }

  // The same for a Method that is made from an element's first parameters, of the types P. It is
  // kept for as long as they stay the same.
  template <typename Method, typename... P, typename Engine, typename... Settings>
  void Sample(Engine& engine, const Settings&... settings) const {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      Method method(BitCast<P>(columns_[kIndex][0])..., settings...);
      Write([&](size_t i) {
        if (i > 0 && ((columns_[kIndex][i] != columns_[kIndex][i - 1]) || ...)) {
          method = Method(BitCast<P>(columns_[kIndex][i])..., settings...);
        }
        return method(engine);
      });
    }(std::index_sequence_for<P...>());
  }

  void Store(const double* values) const;
  void Store(const float* values) const;
  void Store(const int64_t* values) const;

 private:
  ArgumentMaps maps_;
  DType dtype_;
  Arithmetic arithmetic_;
  size_t parameters_ = 0;
  size_t longest_;
  std::vector<uint64_t> numbers_;  // `longest_` for each parameter
  std::array<const uint64_t*, native::kMaxArguments> columns_{};
  uint64_t next_ = 0;
  size_t size_ = 0;
  std::byte* out_ = nullptr;
};

// A real parameter along the row of a tensor that begins at `first`.
class RowOfNumbers {
 public:
  RowOfNumbers(const ArgumentMaps& maps, size_t parameter, uint64_t first)
      : numbers_(&maps.scalars.bits[parameter]) {
    if (const OperandMap& map = maps.maps[parameter]; map.numbers != nullptr) {
      const OperandMap::Stretch stretch = map.At(first);
      numbers_ = &map.numbers[stretch.first];
      step_ = stretch.step;
    }
  }

  double operator[](size_t i) const { return BitCast<double>(numbers_[i * step_]); }
  bool operator==(const RowOfNumbers&) const = default;

 private:
  const uint64_t* numbers_;
  uint64_t step_ = 0;
};

// Each draw has its own copy, which may keep what one tile leaves for the next.
template <typename Engine>
using TileSampler = std::function<void(Engine&, const Tile&)>;

// What a row's elements take from the engine.
struct Pace {
  // As Exactly, if they are the same number for every element; or else as AtMost.
  CostRule cost;
  // That number, where it can depend on nothing but the dtype; otherwise 0.
  int words = 0;
};

template <int kWords>
inline constexpr Pace kExactly = {Exactly<kWords>, kWords};
template <int kWords>
inline constexpr Pace kAtMost = {AtMost<kWords>};

// Makes the rows of a stream whose engine is given by `kEngineAt`, with one copy of their code.
template <auto kEngineAt>
struct RowsOf {
  using Engine = EngineOf<kEngineAt>;
  using Opener = std::function<std::unique_ptr<Sequence>(const Recipe&, const Engine&)>;

  static TableRow Opened(const Distribution& distribution, DTypes dtypes, Opener open,
                         CostRule cost, RowCheck check = {}) {
    TableRow row =
        SequenceRow<kEngineAt, Uniform>(std::move(dtypes), std::move(open), cost, std::move(check));
    row.distribution = distribution;
    row.operands = OperandUse::kInOrder;
    return row;
  }

  static TableRow Tiled(const Distribution& distribution, DTypes dtypes,
                        TileSampler<Engine> sampler, Pace pace, RowCheck check = {}) {
    const auto open = [sampler = std::move(sampler), pace](const Recipe& recipe,
                                                           const Engine& start) {
      return SequenceOf<Engine>(start, [sampler, pace, tile = Tile(recipe)](
                                           Engine& engine, size_t count, std::byte* out) mutable {
        if (out == nullptr && pace.words != 0) {
          tile.PassOver(count);
          return engine.Skip(count * pace.words);
        }
        tile.Take(count, out);
        sampler(engine, tile);
      });
    };
    return Opened(distribution, std::move(dtypes), open, pace.cost, std::move(check));
  }
};

// The row `tensors`, but with `numbers` for the draws whose parameters are all numbers.
TableRow WithQuickerRow(TableRow tensors, const TableRow& numbers);

}  // namespace tensorand::frameworks
