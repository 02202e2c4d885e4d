#pragma once

#include "absl/status/status.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/region.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// Refuses operands whose values are absent, lack some that `region` needs, or would be refused as
// numbers. It takes time in proportion to the operands and the region. So the whole tensor's are
// checked if that is enough and no operand is a part, and otherwise the region's.
absl::Status CheckOperands(const TensorSpec& tensor, const Region& region,
                           const StopToken& stop = {});

// For a reservation, which needs only digests: the same for an empty region, if all of the
// operands' values are there.
absl::Status CheckWholeOperands(const TensorSpec& tensor, const StopToken& stop = {});

}  // namespace tensorand
