// torch.randperm on a GPU, which sorts by random keys and then shuffles the ties. It needs the
// whole tensor in memory, and runs here on the CPU.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {

absl::Status CheckTorchCudaPermutation(const Recipe& recipe);
Cost CostOfTorchCudaPermutation(const Recipe& recipe);
uint64_t OffsetAfterTorchCudaPermutation(const Recipe& recipe);
std::unique_ptr<Kernel> MakeTorchCudaPermutationKernel(const Recipe& recipe);

}  // namespace tensorand::frameworks
