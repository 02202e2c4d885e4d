// What a tensor should hold: a distribution, a dtype and a shape.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kernels/distributions/distribution.h"
#include "kernels/tensor/dtype.h"
#include "kernels/tensor/operand.h"
#include "kernels/tensor/shape.h"

namespace tensorand {

// The flat positions k * (step + 1), for k < num, take `value`.
struct Diagonal {
  int64_t num = 0;
  int64_t step = 0;
  double value = 1;
};

struct TensorSpec {
  Distribution distribution;
  Shape shape;
  DType dtype = DefaultDType(distribution);
  std::optional<Diagonal> diagonal;
  // The values are for a tensor whose strides are not row-major. They come in its memory order,
  // and `shape` has its sizes in that order. Only torch-cpu's normals depend on this.
  bool noncontiguous = false;
  // The parameters that are tensors. Their members in `distribution` are not read.
  std::vector<Operand> operands;
};

// Empty for a distribution that only frameworks' streams have.
std::span<const DType> NativeDTypesOf(const Distribution& distribution);

// What is known of a parameter that may be a tensor.
struct OperandSlot {
  size_t index;  // among the distribution's parameters
  bool integers;
};

absl::StatusOr<OperandSlot> FindSlot(const Distribution& distribution, std::string_view parameter);

// Of a distribution that works on rows: how many numbers each row of its parameter stands for.
int64_t RowLength(const TensorSpec& tensor);

// The elements in the tensor's last dimension; 1 for a scalar.
inline int64_t LastSize(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

// The checks that hold for every stream. A stream may refuse more. With operands, the
// parameters' values are left to CheckOperands.
absl::Status Validate(const TensorSpec& tensor);

}  // namespace tensorand
