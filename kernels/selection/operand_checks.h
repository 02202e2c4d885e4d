#pragma once

#include "absl/status/status.h"
#include "kernels/selection/region.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// Refuses operands whose values are absent, lack some that `region` needs, or would be refused as
// numbers. The whole tensor's are checked unless an operand is a part.
absl::Status CheckOperands(const TensorSpec& tensor, const Region& region);

// For a reservation, which needs only digests: checks the operands if all of their values are
// there.
absl::Status CheckWholeOperands(const TensorSpec& tensor);

}  // namespace tensorand
