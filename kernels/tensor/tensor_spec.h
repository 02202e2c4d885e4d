// What a tensor should hold: a distribution, a dtype and a shape.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "kernels/distributions/distribution.h"
#include "kernels/tensor/dtype.h"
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
};

// The checks that hold for every stream. A stream may refuse more.
absl::Status Validate(const TensorSpec& tensor);

}  // namespace tensorand
