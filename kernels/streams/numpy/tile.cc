#include "kernels/streams/numpy/tile.h"

#include <algorithm>

namespace tensorand::frameworks {

Tile::Tile(const Recipe& recipe)
    : maps_(ArgumentMaps::Of(recipe.tensor).value()),
      dtype_(recipe.tensor.dtype),
      arithmetic_(recipe.arithmetic),
      parameters_(std::visit([]<typename D>(const D&) { return native::kArgumentCount<D>; },
                             recipe.tensor.distribution)),
      longest_(std::min<uint64_t>(ElementCount(recipe.tensor.shape), kLongestTile)) {
  numbers_.reserve(parameters_ * longest_);
  for (size_t i = 0; i < parameters_; ++i) {
    numbers_.insert(numbers_.end(), longest_, maps_.scalars.bits[i]);
  }
}

void Tile::Take(size_t count, std::byte* out) {
  for (size_t parameter = 0; parameter < parameters_; ++parameter) {
    const OperandMap& map = maps_.maps[parameter];
    uint64_t* column = &numbers_[parameter * longest_];
    columns_[parameter] = column;
    for (size_t i = 0; map.numbers != nullptr && i < count;) {
      const OperandMap::Stretch stretch = map.At(next_ + i);
      const uint64_t* numbers = &map.numbers[stretch.first];
      const size_t end = std::min<uint64_t>(count, i + stretch.count);
      if (end - i == count && stretch.step == 1) {
        columns_[parameter] = numbers;
        break;
      }
      for (; i < end; ++i, numbers += stretch.step) column[i] = *numbers;
    }
  }
  next_ += count;
  size_ = count;
  out_ = out;
}

void Tile::Store(const double* values) const {
  if (out_ != nullptr) StoreAs<double>(dtype_, {values, size_}, out_);
}

void Tile::Store(const float* values) const {
  if (out_ != nullptr) std::copy_n(values, size_, reinterpret_cast<float*>(out_));
}

void Tile::Store(const int64_t* values) const {
  if (out_ != nullptr) StoreAs<int64_t>(dtype_, {values, size_}, out_);
}

TableRow WithQuickerRow(TableRow tensors, const TableRow& numbers) {
  const auto choose = [](auto& general, const auto& quicker) {
    general = [general, quicker](const Recipe& recipe, const auto&... rest) {
      return (recipe.tensor.operands.empty() ? quicker : general)(recipe, rest...);
    };
  };
  choose(tensors.cost, numbers.cost);
  choose(tensors.kernel, numbers.kernel);
  choose(tensors.advance, numbers.advance);
  choose(tensors.advance_into, numbers.advance_into);
  return tensors;
}

}  // namespace tensorand::frameworks
