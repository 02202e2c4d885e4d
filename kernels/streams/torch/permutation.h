// torch.randperm on the CPU, a shuffle that needs the whole tensor in memory.
#pragma once

#include <memory>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/torch/generator.h"

namespace tensorand::frameworks {

Cost CostOfTorchPermutation(const Recipe& recipe);
std::unique_ptr<Sequence> OpenTorchPermutation(const TensorSpec& tensor,
                                               const TorchGenerator& generator);

}  // namespace tensorand::frameworks
