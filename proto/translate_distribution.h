// Translates any distribution by its names: that of its field in TensorSpec, and those of its
// parameters in that field's message.
#pragma once

#include <cstdint>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/distributions/distribution.h"
#include "kernels/tensor/tensor_spec.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand {

// Says where the distributions and the messages of `spec`'s oneof differ. The other functions here
// abort unless TensorSpec passes.
absl::Status CheckDistributionsMatch(const google::protobuf::Descriptor& spec);

void WriteDistribution(const TensorSpec& tensor, v1::TensorSpec& out);
absl::StatusOr<Distribution> ReadDistribution(const v1::TensorSpec& tensor);

const google::protobuf::FieldDescriptor& FieldOf(const Distribution& distribution);

// Visits what WriteDistribution sets in the distribution's message, in order of field number.
using WireValue = std::variant<double, int64_t>;
void ForEachWireValue(
    const TensorSpec& tensor,
    absl::FunctionRef<void(const google::protobuf::FieldDescriptor&, WireValue)> visit);

}  // namespace tensorand
