#include "kernels/tensor/tensor_spec.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "kernels/base/errors.h"
#include "kernels/selection/runs.h"

namespace tensorand {
namespace {

absl::Status CheckFinite(std::string_view field, double value, DType dtype) {
  if (!std::isfinite(value)) return InvalidField(field, "must be finite, not ", Shortest(value));
  if (std::abs(value) > LargestFinite(dtype)) {
    return InvalidField(field, Shortest(value), " is beyond the range of ", Name(dtype));
  }
  return absl::OkStatus();
}

absl::Status CheckMoments(double mean, double std, DType dtype) {
  TENSORAND_RETURN_IF_ERROR(CheckFinite("mean", mean, dtype));
  TENSORAND_RETURN_IF_ERROR(CheckFinite("std", std, dtype));
  if (std < 0) return InvalidField("std", "must not be negative, but is ", Shortest(std));
  return absl::OkStatus();
}

absl::Status Check(const Uniform& uniform, const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(CheckFinite("low", uniform.low, tensor.dtype));
  TENSORAND_RETURN_IF_ERROR(CheckFinite("high", uniform.high, tensor.dtype));
  if (uniform.high < uniform.low) {
    return InvalidField("high", Shortest(uniform.high), " is below low, ", Shortest(uniform.low));
  }
  return absl::OkStatus();
}

absl::Status Check(const RandInt& randint, const TensorSpec& tensor) {
  if (randint.high <= randint.low) {
    return InvalidField("high", "there is no integer from ", randint.low, " up to and including ",
                        randint.high - 1);
  }
  const auto [least, greatest] = ExactIntegers(tensor.dtype);
  if (randint.low < least) {
    return InvalidField("low", randint.low, " is below ", least, ", the least integer that ",
                        Name(tensor.dtype), " counts to exactly");
  }
  if (randint.high - 1 > greatest) {
    return InvalidField("high", "the range reaches ", randint.high - 1, ", but ",
                        Name(tensor.dtype), " counts exactly only to ", greatest);
  }
  return absl::OkStatus();
}

absl::Status Check(const Normal& normal, const TensorSpec& tensor) {
  return CheckMoments(normal.mean, normal.std, tensor.dtype);
}

absl::Status Check(const TruncatedNormal& normal, const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(CheckMoments(normal.mean, normal.std, tensor.dtype));
  if (normal.std == 0) return InvalidField("std", "must be positive for a truncated normal");
  if (std::isnan(normal.low)) return InvalidField("low", "must not be NaN");
  if (std::isnan(normal.high)) return InvalidField("high", "must not be NaN");
  if (normal.high <= normal.low) {
    return InvalidField("high", "the interval from ", Shortest(normal.low), " to ",
                        Shortest(normal.high), " is empty");
  }
  return absl::OkStatus();
}

absl::Status Check(const Bernoulli& bernoulli, const TensorSpec& /*tensor*/) {
  if (bernoulli.p >= 0 && bernoulli.p <= 1) return absl::OkStatus();
  return InvalidField("p", "must be between 0 and 1, not ", Shortest(bernoulli.p));
}

absl::Status Check(const Permutation& /*permutation*/, const TensorSpec& tensor) {
  const int64_t last = ElementCount(tensor.shape) - 1;
  if (last <= ExactIntegers(tensor.dtype).greatest) return absl::OkStatus();
  return InvalidField("dtype", Name(tensor.dtype), " cannot hold the last index, ", last);
}

absl::Status CheckDiagonal(const Diagonal& diagonal, const TensorSpec& tensor) {
  if (diagonal.num < 0) return InvalidField("diag_num", "must not be negative");
  if (diagonal.step < 0 || diagonal.step > kMaxElements) {
    return InvalidField("diag_step", "must be between 0 and ", kMaxElements);
  }
  const absl::int128 last = absl::int128{diagonal.num - 1} * (diagonal.step + 1);
  if (const int64_t elements = ElementCount(tensor.shape); last >= elements) {
    return InvalidField("diag_num", "the diagonal ends at position ", last,
                        ", but the tensor has only ", elements, " elements");
  }
  if (!EncodeElement(tensor.dtype, diagonal.value)) {
    return InvalidField("diag_val", Shortest(diagonal.value), " does not fit ", Name(tensor.dtype));
  }
  return absl::OkStatus();
}

}  // namespace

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

std::string_view Name(const Distribution& distribution) {
  return std::visit([]<typename D>(const D&) { return D::kName; }, distribution);
}

DType DefaultDType(const Distribution& distribution) {
  return std::visit([]<typename D>(const D&) { return D::kDefaultDType; }, distribution);
}

absl::Status Validate(const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(ValidateShape(tensor.shape));
  TENSORAND_RETURN_IF_ERROR(
      std::visit([&](const auto& chosen) { return Check(chosen, tensor); }, tensor.distribution));
  return tensor.diagonal ? CheckDiagonal(*tensor.diagonal, tensor) : absl::OkStatus();
}

}  // namespace tensorand
