// Translates any distribution by its names: that of its field in TensorSpec, and those of its
// parameters in that field's message.
#pragma once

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

}  // namespace tensorand
