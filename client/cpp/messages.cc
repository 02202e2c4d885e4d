#include "client/cpp/messages.h"

#include <utility>

#include "client/local/local.h"
#include "google/protobuf/util/time_util.h"
#include "kernels/base/errors.h"
#include "proto/examples.h"
#include "proto/translate.h"

namespace tensorand::client {
namespace {

using google::protobuf::util::TimeUtil;

template <typename Wire, typename Enum>
Wire OrUnspecified(std::optional<Enum> value) {
  return static_cast<Wire>(value ? static_cast<int>(*value) : 0);
}

v1::Example Encode(const Example& example) {
  v1::Example out;
  out.mutable_shape()->Assign(example.shape.begin(), example.shape.end());
  out.set_dtype(OrUnspecified<v1::DType>(example.dtype));
  out.set_device(example.device);
  out.set_layout(OrUnspecified<v1::Layout>(example.layout));
  ToProto(example.selection, *out.mutable_selection());
  return out;
}

}  // namespace

absl::Status WithRecipe(absl::Status failure, const v1::Recipe& recipe) {
  failure.SetPayload(kRecipePayload, recipe.SerializeAsCord());
  return failure;
}

v1::Delivery Encode(const Delivery& delivery) {
  v1::Delivery out;
  if (!std::holds_alternative<All>(delivery.selection)) {
    ToProto(delivery.selection, *out.mutable_selection());
  }
  out.set_layout(OrUnspecified<v1::Layout>(delivery.layout));
  out.set_run_on(delivery.run_on);
  out.set_no_fallback(delivery.no_fallback);
  return out;
}

v1::OwnSeed Encode(const OwnSeed& seed) {
  v1::OwnSeed out;
  if (seed.words.empty() || seed.seed != 0) out.set_seed(seed.seed);
  out.mutable_seed_words()->Assign(seed.words.begin(), seed.words.end());
  out.set_stream(seed.stream);
  out.set_offset(seed.offset);
  if (seed.label) out.set_label(*seed.label);
  return out;
}

v1::ExpandRequest Encode(const Recipe& recipe, const Delivery& delivery) {
  v1::ExpandRequest out;
  *out.mutable_recipe() = recipe.message();
  *out.mutable_delivery() = Encode(delivery);
  return out;
}

google::protobuf::Duration Encode(absl::Duration duration) {
  return TimeUtil::NanosecondsToDuration(absl::ToInt64Nanoseconds(duration));
}

absl::Status CutOperands(const v1::Delivery& delivery, v1::TensorSpec& tensor) {
  if (tensor.operands().empty() || !delivery.has_selection()) return absl::OkStatus();
  TENSORAND_ASSIGN_OR_RETURN(tensor, local::CutOperands(tensor, delivery.selection()));
  return absl::OkStatus();
}

absl::StatusOr<v1::DrawRequest> EncodeWithExamples(const DrawRequest& request) {
  const TensorSpec tensor{request.distribution, request.shape, DType::kFloat32,
                          request.diagonal,     false,         request.operands};
  TENSORAND_RETURN_IF_ERROR(CheckEncodable(tensor));
  if (request.index && request.own_seed) {
    return InvalidField("index", "cannot be given together with a seed");
  }
  v1::DrawRequest out;
  ToProto(tensor, *out.mutable_tensor());
  out.mutable_tensor()->set_dtype(OrUnspecified<v1::DType>(request.dtype));
  v1::Source& source = *out.mutable_source();
  source.set_device(request.device);
  if (request.index) source.set_index(*request.index);
  if (request.own_seed) *source.mutable_own_seed() = Encode(*request.own_seed);
  if (request.op_seed) source.set_op_seed(*request.op_seed);
  if (request.arithmetic) source.set_arithmetic(ToProto(*request.arithmetic));
  *out.mutable_delivery() = Encode(request.delivery);
  for (const Example& example : request.like) *out.add_like() = Encode(example);
  return out;
}

absl::StatusOr<v1::DrawRequest> Encode(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest out, EncodeWithExamples(request));
  TENSORAND_RETURN_IF_ERROR(ApplyExamples(out).status());
  out.clear_like();
  if (request.own_seed) {
    TENSORAND_ASSIGN_OR_RETURN(const v1::DType dtype,
                               local::DTypeOn(request.own_seed->stream, out.tensor()));
    out.mutable_tensor()->set_dtype(dtype);
  }
  TENSORAND_RETURN_IF_ERROR(CutOperands(out.delivery(), *out.mutable_tensor()));
  return out;
}

absl::StatusOr<v1::TensorInfo> MeasureOn(std::string_view stream, const v1::DrawRequest& draw) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DType dtype, local::DTypeOn(stream, draw.tensor()));
  if (dtype == draw.tensor().dtype()) return local::Measure(draw.tensor(), draw.delivery());
  v1::TensorSpec typed = draw.tensor();
  typed.set_dtype(dtype);
  return local::Measure(typed, draw.delivery());
}

absl::Status PlaceLocally(std::string_view stream, const Buffer& out, v1::DrawRequest& draw) {
  v1::Delivery& delivery = *draw.mutable_delivery();
  TENSORAND_ASSIGN_OR_RETURN(const v1::TensorInfo info, MeasureOn(stream, draw));
  TENSORAND_RETURN_IF_ERROR(local::CheckBuffer(info, delivery, {out.bytes, out.device}));
  if (delivery.run_on().empty()) delivery.set_run_on(out.device.empty() ? kCpuKind : out.device);
  return absl::OkStatus();
}

TensorInfo Decode(v1::TensorInfo info) {
  TensorInfo out{.shape = {info.shape().begin(), info.shape().end()},
                 .origin = {info.origin().begin(), info.origin().end()},
                 .dtype = static_cast<DType>(info.dtype()),
                 .layout = static_cast<Layout>(info.layout()),
                 .size_bytes = info.size_bytes(),
                 .device = info.device(),
                 .fallback_reason = info.fallback_reason()};
  if (info.has_recipe()) out.recipe = Recipe(std::move(*info.mutable_recipe()));
  return out;
}

KernelInfo Decode(const v1::Kernel& kernel) {
  return {kernel.stream(), kernel.distribution(), static_cast<DType>(kernel.dtype()),
          kernel.backend()};
}

absl::Time Decode(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

}  // namespace tensorand::client
