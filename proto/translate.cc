#include "proto/translate.h"

#include <utility>

#include "kernels/saved/checksum.h"
#include "proto/translate_distribution.h"
#include "proto/translate_operands.h"

namespace tensorand {
namespace {

// State and Recipe name these fields alike.
template <typename Message>
void WriteStart(const State& state, Message& out) {
  out.Clear();
  out.set_format_version(kFormatVersion);
  out.set_stream(ToString(state.stream));
  out.set_seed(state.seed);
  out.set_offset(state.position.offset);
  out.set_engine(state.position.engine);
}

template <typename Message>
absl::StatusOr<State> ReadStart(std::string_view field, const Message& message,
                                const Registry& registry) {
  TENSORAND_RETURN_IF_ERROR(CheckFormatVersion(message.format_version()));
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown(field, message));
  if (!message.has_seed()) return InvalidField("seed", "is required");
  TENSORAND_ASSIGN_OR_RETURN(StreamId stream, registry.ParseStream(message.stream()));
  return State{std::move(stream), message.seed(), {message.offset(), message.engine()}};
}

// The checksum covers the value, not the message, so it survives any faithful re-encoding.
template <typename Value, typename Message>
absl::Status CheckChecksum(std::string_view field, const Value& value, const Message& message) {
  if (!message.has_checksum() || message.checksum() == ChecksumOf(value)) return absl::OkStatus();
  return Damaged(field);
}

}  // namespace

void ToProtoWithoutValues(const TensorSpec& tensor, v1::TensorSpec& out) {
  out.mutable_shape()->Assign(tensor.shape.begin(), tensor.shape.end());
  out.set_dtype(static_cast<v1::DType>(tensor.dtype));
  if (tensor.diagonal) {
    out.mutable_diagonal()->set_num(tensor.diagonal->num);
    out.mutable_diagonal()->set_step(tensor.diagonal->step);
    out.mutable_diagonal()->set_value(tensor.diagonal->value);
  }
  out.set_noncontiguous(tensor.noncontiguous);
  WriteDistribution(tensor, out);
  out.clear_operands();
  for (const Operand& operand : tensor.operands) WriteDigest(operand, *out.add_operands());
}

void ToProto(const TensorSpec& tensor, v1::TensorSpec& out) {
  ToProtoWithoutValues(tensor, out);
  for (int i = 0; i < out.operands_size(); ++i)
    WriteValues(tensor.operands[i], *out.mutable_operands(i));
}

void ToProto(const State& state, v1::State& out) {
  WriteStart(state, out);
  out.set_checksum(ChecksumOf(state));
}

void ToProto(const Recipe& recipe, v1::Recipe& out) {
  WriteStart(recipe.start, out);
  ToProtoWithoutValues(recipe.tensor, *out.mutable_tensor());
  out.set_arithmetic(ToProto(recipe.arithmetic));
  out.set_op_seeded(recipe.op_seeded);
  out.set_checksum(ChecksumOf(recipe));
}

v1::Arithmetic ToProto(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kHardware ? v1::ARITHMETIC_HARDWARE : v1::ARITHMETIC_PORTABLE;
}

absl::StatusOr<TensorSpec> FromProto(const v1::TensorSpec& tensor) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("tensor", tensor));
  TENSORAND_ASSIGN_OR_RETURN(const Distribution distribution, ReadDistribution(tensor));
  TensorSpec read{distribution, {tensor.shape().begin(), tensor.shape().end()}};
  read.noncontiguous = tensor.noncontiguous();
  TENSORAND_ASSIGN_OR_RETURN(read.operands, ReadOperands(tensor, distribution));
  if (tensor.dtype() < 0 || tensor.dtype() > kDTypeCount)
    return UnknownValue("dtype", tensor.dtype());
  if (tensor.dtype() != v1::DTYPE_UNSPECIFIED) read.dtype = static_cast<DType>(tensor.dtype());
  if (tensor.has_diagonal()) {
    const v1::Diagonal& diagonal = tensor.diagonal();
    TENSORAND_RETURN_IF_ERROR(CheckAllKnown("diagonal", diagonal));
    read.diagonal = {.num = diagonal.num(), .step = diagonal.step()};
    if (diagonal.has_value()) read.diagonal->value = diagonal.value();
  }
  return read;
}

absl::StatusOr<Arithmetic> FromProto(v1::Arithmetic arithmetic, Arithmetic unspecified) {
  if (arithmetic == v1::ARITHMETIC_UNSPECIFIED) return unspecified;
  if (arithmetic == v1::ARITHMETIC_PORTABLE) return Arithmetic::kPortable;
  if (arithmetic == v1::ARITHMETIC_HARDWARE) return Arithmetic::kHardware;
  return UnknownValue("arithmetic", arithmetic);
}

absl::StatusOr<State> FromProto(const v1::State& state, const Registry& registry) {
  TENSORAND_ASSIGN_OR_RETURN(State read, ReadStart("state", state, registry));
  TENSORAND_RETURN_IF_ERROR(CheckChecksum("state", read, state));
  TENSORAND_RETURN_IF_ERROR(registry.Validate(read));
  return read;
}

absl::StatusOr<Recipe> FromProto(const v1::Recipe& recipe, const Registry& registry) {
  Recipe read{.op_seeded = recipe.op_seeded()};
  TENSORAND_ASSIGN_OR_RETURN(read.start, ReadStart("recipe", recipe, registry));
  TENSORAND_ASSIGN_OR_RETURN(read.tensor, FromProto(recipe.tensor()));
  TENSORAND_ASSIGN_OR_RETURN(read.arithmetic,
                             FromProto(recipe.arithmetic(), Arithmetic::kPortable));
  TENSORAND_RETURN_IF_ERROR(CheckChecksum("recipe", read, recipe));
  TENSORAND_RETURN_IF_ERROR(registry.Validate(read));
  return read;
}

}  // namespace tensorand
