#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"

namespace tensorand {

// A full GPU is RESOURCE_EXHAUSTED; any other failure is INTERNAL.
absl::Status CudaStatus(cudaError_t error);

}  // namespace tensorand
