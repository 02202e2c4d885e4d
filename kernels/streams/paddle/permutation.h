// paddle.randperm on the CPU, which is libstdc++'s shuffle.
#pragma once

#include <memory>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/engines/twister.h"

namespace tensorand::frameworks {

// For fewer than 2^31 elements.
std::unique_ptr<Sequence> OpenPaddlePermutation(const TensorSpec& tensor, const Twister64& engine);
Cost CostOfPaddlePermutation(const Recipe& recipe);

}  // namespace tensorand::frameworks
