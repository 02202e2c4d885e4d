// torch.randperm on a GPU, which sorts by random keys and then shuffles the ties. It needs the
// whole tensor in memory, and runs here on the CPU.
#pragma once

#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

TableRow TorchCudaPermutation(DTypes dtypes);

}  // namespace tensorand::frameworks
