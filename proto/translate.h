// The one translation between the wire's values and the kernels' types. Reading refuses whatever
// it does not know, so that a newer peer's request is never half honoured.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/registry.h"
#include "kernels/saved/parameters.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/recipe.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand {

inline absl::Status CheckNoneUnknown(std::string_view field,
                                     const google::protobuf::UnknownFieldSet& unknown) {
  if (unknown.empty()) return absl::OkStatus();
  return WithReason("UNKNOWN_FIELD",
                    InvalidField(field, "has field number ", unknown.field(0).number(),
                                 ", which this release of Tensorand does not know"));
}

template <typename Message>
absl::Status CheckAllKnown(std::string_view field, const Message& message) {
  return CheckNoneUnknown(field, message.unknown_fields());
}

inline absl::Status UnknownValue(std::string_view field, int value) {
  return InvalidField(field, value, " is not known to this release of Tensorand");
}

// `tensor` must pass CheckEncodable.
void ToProto(const TensorSpec& tensor, v1::TensorSpec& out);
void ToProtoWithoutValues(const TensorSpec& tensor, v1::TensorSpec& out);  // of its operands
void ToProto(const Selection& selection, v1::Selection& out);
void ToProto(const State& state, v1::State& out);
void ToProto(const Recipe& recipe, v1::Recipe& out);
v1::Arithmetic ToProto(Arithmetic arithmetic);

template <typename Message, typename Value>
Message Written(const Value& value) {
  Message message;
  ToProto(value, message);
  return message;
}

// Refuses integer bounds that the wire cannot carry.
absl::Status CheckEncodable(const TensorSpec& tensor);

// These check only the form; Registry::Plan and Region::Resolve check the rest.
absl::StatusOr<TensorSpec> FromProto(const v1::TensorSpec& tensor);
absl::StatusOr<Selection> FromProto(const v1::Selection& selection);
absl::StatusOr<Box> FromProto(const v1::Box& box);
absl::StatusOr<Layout> FromProto(v1::Layout layout);
absl::StatusOr<Arithmetic> FromProto(v1::Arithmetic arithmetic, Arithmetic unspecified);

// These return only what has passed Registry::Validate.
absl::StatusOr<State> FromProto(const v1::State& state, const Registry& registry);
absl::StatusOr<Recipe> FromProto(const v1::Recipe& recipe, const Registry& registry);

}  // namespace tensorand
