// Between the SDK's types and the wire's.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/requests.h"
#include "client/cpp/values.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::client {

inline constexpr std::string_view kRecipePayload = "type.googleapis.com/tensorand.v1.Recipe";
inline constexpr std::string_view kRequestIdPayload = "tensorand/request-id";

// `failure` with the recipe that RecipeOf finds.
absl::Status WithRecipe(absl::Status failure, const v1::Recipe& recipe);

v1::Delivery Encode(const Delivery& delivery);
v1::OwnSeed Encode(const OwnSeed& seed);
v1::ExpandRequest Encode(const Recipe& recipe, const Delivery& delivery);
google::protobuf::Duration Encode(absl::Duration duration);
// Leaves out the values that the selection does not need.
absl::Status CutOperands(const v1::Delivery& delivery, v1::TensorSpec& tensor);

absl::StatusOr<v1::DrawRequest> EncodeWithExamples(const DrawRequest& request);
// With the examples applied, so that the SDK knows what will come.
absl::StatusOr<v1::DrawRequest> Encode(const DrawRequest& request);

// What the draw gives from a state of `stream`.
absl::StatusOr<v1::TensorInfo> MeasureOn(std::string_view stream, const v1::DrawRequest& draw);

// Checks a draw that will be expanded into `out`, and makes it run on the buffer's device unless
// it names another.
absl::Status PlaceLocally(std::string_view stream, const Buffer& out, v1::DrawRequest& draw);

TensorInfo Decode(v1::TensorInfo info);
KernelInfo Decode(const v1::Kernel& kernel);
absl::Time Decode(const google::protobuf::Timestamp& time);

}  // namespace tensorand::client
