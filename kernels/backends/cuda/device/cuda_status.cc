#include "kernels/backends/cuda/device/cuda_status.h"

#include "kernels/base/errors.h"

namespace tensorand {

absl::Status CudaStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Otherwise this thread's next launch would report the same error again.
  const absl::StatusCode code = error == cudaErrorMemoryAllocation
                                    ? absl::StatusCode::kResourceExhausted
                                    : absl::StatusCode::kInternal;
  return FieldError(code, "device", "CUDA reports ", cudaGetErrorString(error));
}

}  // namespace tensorand
