// Along a dimension where only one operand varies, each of its values meets all of the others'.
// A rule that is monotonic then needs only the least and the greatest of them.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "kernels/base/pacer.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// A valid tensor's shape, with 1 wherever fewer than two of its operands vary.
Shape SharedShape(const TensorSpec& tensor);

// The least and the greatest values of a whole operand at each position of `shared`, as two
// operands. Just the operand, if it has one value there.
absl::StatusOr<std::vector<Operand>> BoundsOf(const Operand& operand, const Shape& shared,
                                              Pacer& pacer);

// How many sets of parameters the operands' bounds make, over all positions of `shared`.
double CornerCount(const TensorSpec& tensor, const Shape& shared);

}  // namespace tensorand
