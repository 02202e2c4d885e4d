#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/tensor/tensor_spec.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand {

// Writes what pins it; WriteValues adds the rest.
void WriteDigest(const Operand& operand, v1::Operand& out);
void WriteValues(const Operand& operand, v1::Operand& out);

// In the order of the distribution's parameters.
absl::StatusOr<std::vector<Operand>> ReadOperands(const v1::TensorSpec& tensor,
                                                  const Distribution& distribution);

// Gives a recipe's operands the values that `from` has, so that it can be expanded.
void RestoreValues(const v1::TensorSpec& from, v1::Recipe& recipe);

}  // namespace tensorand
