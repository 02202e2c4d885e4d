#pragma once

#include "kernels/tensor/tensor_spec.h"

namespace tensorand::local {

// Whether one core checks and makes all of `tensor`, whose shape is valid, in a fraction of a
// second, so that the draw need not be one that can be stopped. A stream's own Cost comes on top.
bool IsSurelyShort(const TensorSpec& tensor);

}  // namespace tensorand::local
