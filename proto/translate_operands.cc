#include "proto/translate_operands.h"

#include <algorithm>
#include <cstring>

#include "kernels/base/errors.h"
#include "proto/translate.h"

namespace tensorand {
namespace {

absl::StatusOr<Operand> Read(const v1::Operand& message, bool integers) {
  const std::string& name = message.parameter();
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown(name, message));
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown(name, message.part()));
  Shape shape(message.shape().begin(), message.shape().end());
  if (!message.has_data()) {
    if (!message.has_digest() || message.has_part())
      return InvalidField(name, "needs its data, or else only its digest");
    return Operand{name, std::move(shape), integers, message.digest()};
  }
  const std::string& data = message.data();
  if (data.size() % sizeof(uint64_t) != 0) {
    return InvalidField(name, "its ", data.size(), " bytes are not whole numbers of 8");
  }
  std::vector<uint64_t> numbers(data.size() / sizeof(uint64_t));
  data.copy(reinterpret_cast<char*>(numbers.data()), data.size());
  OperandValues values = OwnedValues(std::move(numbers));
  if (message.has_part()) {
    values.starts.emplace(message.part().starts().begin(), message.part().starts().end());
    values.rest_digest = message.part().rest_digest();
  }
  TENSORAND_ASSIGN_OR_RETURN(Operand operand,
                             Operand::From(name, std::move(shape), integers, std::move(values)));
  if (!message.has_digest() || message.digest() == operand.digest) return operand;
  return WithReason(
      "OTHER_OPERAND",
      InvalidField(name, "has other values than those that the recipe was drawn with"));
}

}  // namespace

void WriteDigest(const Operand& operand, v1::Operand& out) {
  out.set_parameter(operand.parameter);
  out.mutable_shape()->Assign(operand.shape.begin(), operand.shape.end());
  out.set_digest(operand.digest);
}

void WriteValues(const Operand& operand, v1::Operand& out) {
  if (operand.values == nullptr) return;
  const OperandValues& values = *operand.values;
  out.set_data(std::string_view(reinterpret_cast<const char*>(values.numbers.data()),
                                values.numbers.size_bytes()));
  out.clear_part();
  if (!values.starts) return;
  out.mutable_part()->mutable_starts()->Assign(values.starts->begin(), values.starts->end());
  out.mutable_part()->set_rest_digest(values.rest_digest);
}

absl::StatusOr<std::vector<Operand>> ReadOperands(const v1::TensorSpec& tensor,
                                                  const Distribution& distribution) {
  std::vector<Operand> operands;
  for (const v1::Operand& message : tensor.operands()) {
    TENSORAND_ASSIGN_OR_RETURN(const OperandSlot slot, FindSlot(distribution, message.parameter()));
    TENSORAND_ASSIGN_OR_RETURN(operands.emplace_back(), Read(message, slot.integers));
  }
  std::ranges::sort(operands, {}, [&](const Operand& operand) {
    return FindSlot(distribution, operand.parameter)->index;
  });
  return operands;
}

void RestoreValues(const v1::TensorSpec& from, v1::Recipe& recipe) {
  for (const v1::Operand& given : from.operands()) {
    for (v1::Operand& pinned : *recipe.mutable_tensor()->mutable_operands()) {
      if (pinned.parameter() != given.parameter() || !given.has_data()) continue;
      pinned.set_data(given.data());
      if (given.has_part()) *pinned.mutable_part() = given.part();
    }
  }
}

}  // namespace tensorand
