#pragma once

#include <array>
#include <cstdint>

#include "kernels/math/divisor.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// Finds the number of an operand that a position of the tensor reads. For a parameter that is read
// by rows, it finds the row's first. Plain data, so that it can be an argument of a GPU kernel.
struct OperandMap {
  // After neighbours that are broadcast alike have been joined.
  static constexpr int kMostDimensions = 8;
  static constexpr uint64_t kMissing = UINT64_MAX;

  // `operand` must have its values, and belong to a valid tensor with this shape.
  static absl::StatusOr<OperandMap> Of(const Operand& operand, const Shape& shape, RowForm form);

  // Positions from one on, whose places are `first`, `first + step` and so on.
  struct Stretch {
    uint64_t first;  // in `numbers`, or kMissing if a part lacks it
    uint64_t step;   // 0 or 1
    uint64_t count;
  };

  TENSORAND_INLINE Stretch At(uint64_t position) const {
    uint64_t index = 0;
    uint64_t count = 0;
    for (int i = 0; i < rank; ++i) {
      const uint64_t outer = i + 1 < rank ? by_extent[i].Divide(position) : 0;
      const uint64_t within = position - outer * extents[i];
      if (i == 0) count = extents[0] - within;
      index += within * strides[i];
      position = outer;
    }
    if (starts == nullptr) return {index, strides[0], count};
    uint64_t run = 0;
    for (uint64_t left = runs; left > 1; left -= left / 2) {
      if (static_cast<uint64_t>(starts[run + left / 2]) <= index) run += left / 2;
    }
    const uint64_t within = index - starts[run];
    if (within >= run_length || run_length - within < row_length) return {kMissing, 0, 1};
    return {run * run_length + within, strides[0],
            strides[0] == 0 ? count : Min(count, run_length - within)};
  }

  const uint64_t* numbers = nullptr;  // null for a parameter that is one number
  uint64_t size = 0;
  bool on_gpu = false;
  const int64_t* starts = nullptr;  // null unless it is a part
  uint64_t runs = 0;
  uint64_t run_length = 0;
  uint64_t row_length = 1;
  int rank = 0;
  // The innermost comes first.
  std::array<uint64_t, kMostDimensions> extents{};
  std::array<uint64_t, kMostDimensions> strides{};
  std::array<Divisor, kMostDimensions> by_extent;
};

// A map for each parameter of a tensor, in their order.
struct ArgumentMaps {
  static absl::StatusOr<ArgumentMaps> Of(const TensorSpec& tensor);

  template <size_t kCount>
  TENSORAND_INLINE native::Arguments At(uint64_t position) const {
    native::Arguments arguments = scalars;
    for (size_t i = 0; i != kCount; ++i) {
      if (maps[i].numbers != nullptr)
        arguments.bits[i] = maps[i].numbers[maps[i].At(position).first];
    }
    return arguments;
  }

  native::Arguments scalars;
  std::array<OperandMap, native::kMaxArguments> maps;
};

}  // namespace tensorand
