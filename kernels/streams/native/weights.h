#pragma once

#include <vector>

#include "kernels/tensor/tensor_spec.h"

namespace tensorand::native {

// The weights of a categorical draw, each over the greatest of its row. With replacement, the
// running sums of those instead. They are in the places of the operand's own numbers.
std::vector<double> PreparedWeights(const TensorSpec& tensor);

}  // namespace tensorand::native
