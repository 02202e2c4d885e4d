#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/region.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// Whether all of its values are there, and not a part or only the digest.
bool IsWhole(const Operand& operand);

// Runs `check` on a valid tensor's distribution, with each combination of its operands' least and
// greatest values in their places. Passes if there are no values to look at.
absl::Status CheckExtremes(const TensorSpec& tensor,
                           absl::FunctionRef<absl::Status(const Distribution&)> check);

// Refuses operands whose values are absent, lack some that `region` needs, or would be refused as
// numbers. It takes time in proportion to the operands and the region. So the whole tensor's are
// checked if that is enough and no operand is a part, and otherwise the region's.
absl::Status CheckOperands(const TensorSpec& tensor, const Region& region,
                           const StopToken& stop = {});

// For a reservation, which needs only digests: the same for an empty region, if all of the
// operands' values are there.
absl::Status CheckWholeOperands(const TensorSpec& tensor, const StopToken& stop = {});

}  // namespace tensorand
