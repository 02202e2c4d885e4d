#include "kernels/tensor/tensor_spec.h"

#include "absl/numeric/int128.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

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

absl::Status Validate(const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(ValidateShape(tensor.shape));
  const auto check = [&](const auto& distribution) {
    return distribution.Check(tensor.dtype, ElementCount(tensor.shape));
  };
  TENSORAND_RETURN_IF_ERROR(std::visit(check, tensor.distribution));
  return tensor.diagonal ? CheckDiagonal(*tensor.diagonal, tensor) : absl::OkStatus();
}

}  // namespace tensorand
