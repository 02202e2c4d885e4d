#include "kernels/tensor/shape.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "kernels/base/errors.h"
#include "kernels/selection/runs.h"

namespace tensorand {

absl::Status ValidateShape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    return InvalidField("shape", "rank ", shape.size(), " is above the limit of ", kMaxRank);
  }
  // Zeros are passed over, so that strides cannot overflow in an empty tensor either.
  int64_t product = 1;
  for (const int64_t size : shape) {
    if (size < 0) return InvalidField("shape", ToString(shape), " has a negative size");
    if (__builtin_mul_overflow(product, std::max<int64_t>(size, 1), &product) ||
        product > kMaxElements) {
      return InvalidField("shape", ToString(shape), " is above the limit of ", kMaxElements,
                          " elements");
    }
  }
  return absl::OkStatus();
}

int64_t ElementCount(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t size : shape) product *= size;
  return product;
}

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

}  // namespace tensorand
