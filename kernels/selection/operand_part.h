#pragma once

#include "absl/status/statusor.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// The tensor with only those values of its operands that the selection needs.
absl::StatusOr<TensorSpec> WithOperandsCut(TensorSpec tensor, const Selection& selection,
                                           const StopToken& stop = {});

}  // namespace tensorand
