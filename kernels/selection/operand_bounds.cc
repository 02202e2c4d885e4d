#include "kernels/selection/operand_bounds.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/tensor/operand_sums.h"

namespace tensorand {
namespace {

Shape ShapeOfBounds(Shape shape, const Shape& shared) {
  const auto lesser = [](int64_t own, int64_t all) { return std::min(own, all); };
  std::transform(shape.rbegin(), shape.rend(), shared.rbegin(), shape.rbegin(), lesser);
  return shape;
}

}  // namespace

Shape SharedShape(const TensorSpec& tensor) {
  Shape shared(tensor.shape.size(), 1);
  for (size_t back = 1; back <= shared.size(); ++back) {
    const auto varies = [&](const Operand& operand) {
      return back <= operand.shape.size() && operand.shape[operand.shape.size() - back] != 1;
    };
    const size_t dimension = shared.size() - back;
    if (std::ranges::count_if(tensor.operands, varies) > 1) {
      shared[dimension] = tensor.shape[dimension];
    }
  }
  return shared;
}

absl::StatusOr<std::vector<Operand>> BoundsOf(const Operand& operand, const Shape& shared,
                                              Pacer& pacer) {
  const Shape shape = ShapeOfBounds(operand.shape, shared);
  if (shape == operand.shape) return std::vector{operand};
  const OperandValues& values = *operand.values;
  std::vector<uint64_t> least(ElementCount(shape), values.greatest);
  std::vector<uint64_t> greatest(least.size(), values.least);
  for (int64_t i = 0; i < std::ssize(values.numbers); ++i) {
    TENSORAND_RETURN_IF_ERROR(pacer.Step());
    int64_t place = 0;
    int64_t rest = i;
    int64_t stride = 1;
    for (size_t dimension = shape.size(); dimension-- > 0; rest /= operand.shape[dimension]) {
      if (shape[dimension] > 1) place += rest % shape[dimension] * stride;
      stride *= shape[dimension];
    }
    const uint64_t number = values.numbers[i];
    least[place] = ExtremesOf(std::array{least[place], number}, operand.integers).first;
    greatest[place] = ExtremesOf(std::array{greatest[place], number}, operand.integers).second;
  }
  std::vector<Operand> bounds;
  for (std::vector<uint64_t>* numbers : {&least, &greatest}) {
    TENSORAND_ASSIGN_OR_RETURN(bounds.emplace_back(),
                               Operand::From(operand.parameter, shape, operand.integers,
                                             OwnedValues(std::move(*numbers))));
  }
  return bounds;
}

double CornerCount(const TensorSpec& tensor, const Shape& shared) {
  double count = 1;
  for (const int64_t size : shared) count *= static_cast<double>(size);
  for (const Operand& operand : tensor.operands) {
    if (ShapeOfBounds(operand.shape, shared) != operand.shape) count *= 2;
  }
  return count;
}

}  // namespace tensorand
