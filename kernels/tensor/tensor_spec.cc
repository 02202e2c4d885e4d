#include "kernels/tensor/tensor_spec.h"

#include <algorithm>
#include <utility>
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

absl::Status CheckBroadcast(const Operand& operand, const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(Prefixed(operand.parameter + ": ", ValidateShape(operand.shape)));
  Shape frame = tensor.shape;
  if (RowFormOf(tensor.distribution) == RowForm::kOwn) {
    if (!frame.empty()) frame.pop_back();
    frame.push_back(RowLength(tensor));
  }
  const auto fits = [](int64_t ours, int64_t theirs) { return ours == 1 || ours == theirs; };
  const Shape& shape = operand.shape;
  if (shape.size() <= frame.size() &&
      std::equal(shape.rbegin(), shape.rend(), frame.rbegin(), fits)) {
    return absl::OkStatus();
  }
  return InvalidField(operand.parameter, "its shape ", ToString(shape), " does not broadcast to ",
                      ToString(frame));
}

absl::Status CheckRows(const TensorSpec& tensor) {
  const int64_t length = RowLength(tensor);
  const auto* categorical = std::get_if<Categorical>(&tensor.distribution);
  const std::string_view field = categorical != nullptr ? "weights" : "shape";
  if (length > kLongestRow) {
    return InvalidField(field, "a row of ", length, " is above the limit of ", kLongestRow);
  }
  if (categorical == nullptr) {
    for (const Operand& operand : tensor.operands) {
      if (operand.parameter != "n" || LastSize(operand.shape) == 1) continue;
      return InvalidField("n", "has a number for each row, so its last dimension must be 1, not ",
                          operand.shape.back());
    }
    return tensor.shape.empty() ? InvalidField(field, "needs a last dimension for the shares")
                                : absl::OkStatus();
  }
  if (tensor.operands.empty() || tensor.operands.front().shape.empty() || length == 0) {
    return InvalidField(field, "must be a tensor, with one for each category");
  }
  TENSORAND_RETURN_IF_ERROR(Permutation::Check(tensor.dtype, length));
  const int64_t samples = LastSize(tensor.shape);
  if (categorical->replace || samples == 0) return absl::OkStatus();
  if (samples > length) {
    return InvalidField("shape", "a row cannot have ", samples, " of ", length,
                        " categories without replacement");
  }
  if (ElementCount(tensor.shape) / samples <= kMaxElements / length) return absl::OkStatus();
  return InvalidField("shape", "its rows have more than ", kMaxElements, " categories in all");
}

absl::Status CheckParameters(const TensorSpec& tensor) {
  std::array<bool, native::kMaxArguments> taken{};
  for (const Operand& operand : tensor.operands) {
    TENSORAND_ASSIGN_OR_RETURN(const OperandSlot slot,
                               FindSlot(tensor.distribution, operand.parameter));
    if (std::exchange(taken.at(slot.index), true)) {
      return InvalidField(operand.parameter, "is given twice");
    }
    if (slot.integers != operand.integers) {
      return InvalidField(operand.parameter, "must have ", slot.integers ? "integers" : "doubles");
    }
    TENSORAND_RETURN_IF_ERROR(CheckBroadcast(operand, tensor));
  }
  if (RowFormOf(tensor.distribution) != RowForm::kNone)
    TENSORAND_RETURN_IF_ERROR(CheckRows(tensor));
  if (!tensor.operands.empty()) return absl::OkStatus();
  const auto check = [&](const auto& distribution) {
    return distribution.Check(tensor.dtype, ElementCount(tensor.shape));
  };
  return std::visit(check, tensor.distribution);
}

}  // namespace

std::span<const DType> NativeDTypesOf(const Distribution& distribution) {
  const auto dtypes = []<typename D>(const D&) -> std::span<const DType> {
    if constexpr (native::HasSampler<D>) return D::kNativeDTypes;
    return {};
  };
  return std::visit(dtypes, distribution);
}

absl::StatusOr<OperandSlot> FindSlot(const Distribution& distribution, std::string_view parameter) {
  std::optional<OperandSlot> found;
  size_t index = 0;
  const auto look = [&]<typename T>(const auto& one, const T& /*value*/) {
    if (one.may_be_tensor && parameter == OperandName<T>(one.name)) {
      found = {index, !std::is_same_v<T, double>};
    }
    ++index;
    return absl::OkStatus();
  };
  ForEachParameter(distribution, look).IgnoreError();
  if (found) return *found;
  return InvalidField("operands", Name(distribution), " has no parameter ", Quoted(parameter),
                      " that can be a tensor");
}

int64_t RowLength(const TensorSpec& tensor) {
  const bool own = RowFormOf(tensor.distribution) == RowForm::kOwn && !tensor.operands.empty();
  return LastSize(own ? tensor.operands.front().shape : tensor.shape);
}

absl::Status Validate(const TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(ValidateShape(tensor.shape));
  TENSORAND_RETURN_IF_ERROR(CheckParameters(tensor));
  return tensor.diagonal ? CheckDiagonal(*tensor.diagonal, tensor) : absl::OkStatus();
}

}  // namespace tensorand
