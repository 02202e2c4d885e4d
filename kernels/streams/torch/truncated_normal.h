// torch.nn.init.trunc_normal_, which draws the whole tensor again and again, and keeps for each
// element the first value that it accepts. How far it moves the generator depends on the values.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/torch/generator.h"

namespace tensorand::frameworks {

absl::Status CheckTorchTruncatedNormal(const Recipe& recipe);

// These two take a tensor that has passed that check.
Cost CostOfTorchTruncatedNormal(const Recipe& recipe);
std::unique_ptr<Sequence> OpenTorchTruncatedNormal(const TensorSpec& tensor,
                                                   const TorchGenerator& generator);

}  // namespace tensorand::frameworks
