#pragma once

#include "absl/status/statusor.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// The block of a tensor of valid `shape` that falls to the shard's rank.
absl::StatusOr<Box> BoxOf(const Shard& shard, const Shape& shape);

}  // namespace tensorand
