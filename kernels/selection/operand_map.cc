#include "kernels/selection/operand_map.h"

#include <algorithm>

#include "kernels/base/errors.h"

namespace tensorand {

absl::StatusOr<OperandMap> OperandMap::Of(const Operand& operand, const Shape& shape,
                                          RowForm form) {
  if (operand.values == nullptr) {
    return InvalidField(operand.parameter,
                        "is a tensor, which a recipe does not hold; give it again");
  }
  const OperandValues& values = *operand.values;
  static constexpr int64_t kNoStart = 0;
  static constexpr uint64_t kNoNumber = 0;
  OperandMap map{
      .numbers = values.numbers.empty() ? &kNoNumber : values.numbers.data(),
      .size = values.numbers.size(),
      .on_gpu = values.on_gpu,
      .run_length = values.run_length(),
      .row_length = form == RowForm::kOwn ? static_cast<uint64_t>(LastSize(operand.shape)) : 1};
  if (values.starts) {
    map.starts = values.starts->empty() ? &kNoStart : values.starts->data();
    map.runs = std::max<size_t>(values.starts->size(), 1);
  }
  uint64_t step = 1;
  for (size_t i = 1; i <= shape.size(); ++i) {
    const auto extent = static_cast<uint64_t>(shape[shape.size() - i]);
    const int64_t own = i <= operand.shape.size() ? operand.shape[operand.shape.size() - i] : 1;
    const uint64_t stride = own == 1 || (i == 1 && form == RowForm::kOwn) ? 0 : step;
    step *= own;
    // The first is kept even if it is 1, so that its stride is 0 or 1.
    if (map.rank > 0 && stride == map.strides[map.rank - 1] * map.extents[map.rank - 1]) {
      map.extents[map.rank - 1] *= extent;
    } else if (map.rank == 1 && map.extents[0] == 1 && stride == 1) {
      map.extents[0] = extent;
      map.strides[0] = 1;
    } else if (extent != 1 || map.rank == 0) {
      if (map.rank == kMostDimensions) {
        return InvalidField(operand.parameter, "is broadcast along more than ", kMostDimensions / 2,
                            " separate groups of dimensions");
      }
      map.extents[map.rank] = extent;
      map.strides[map.rank++] = stride;
    }
  }
  if (map.rank == 0) map.extents[map.rank++] = 1;
  for (int i = 0; i < map.rank; ++i)
    map.by_extent[i] = Divisor(std::max<uint64_t>(map.extents[i], 1));
  return map;
}

absl::StatusOr<ArgumentMaps> ArgumentMaps::Of(const TensorSpec& tensor) {
  ArgumentMaps all{std::visit([](const auto& chosen) { return native::ArgumentsOf(chosen); },
                              tensor.distribution)};
  for (const Operand& operand : tensor.operands) {
    TENSORAND_ASSIGN_OR_RETURN(const OperandSlot slot,
                               FindSlot(tensor.distribution, operand.parameter));
    TENSORAND_ASSIGN_OR_RETURN(
        all.maps.at(slot.index),
        OperandMap::Of(operand, tensor.shape, RowFormOf(tensor.distribution)));
  }
  return all;
}

}  // namespace tensorand
