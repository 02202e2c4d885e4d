#include "bench/gpu_timer.h"

#include <cuda_runtime_api.h>

#include <array>

#include "kernels/base/errors.h"

namespace tensorand {
namespace {

absl::Status Cuda(cudaError_t error) {
  return error == cudaSuccess ? absl::OkStatus() : absl::InternalError(cudaGetErrorString(error));
}

}  // namespace

absl::StatusOr<double> TimeOnGpu(int ordinal, absl::FunctionRef<absl::Status()> enqueue) {
  TENSORAND_RETURN_IF_ERROR(Cuda(cudaSetDevice(ordinal)));
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) TENSORAND_RETURN_IF_ERROR(Cuda(cudaEventCreate(&event)));
  TENSORAND_RETURN_IF_ERROR(Cuda(cudaEventRecord(events[0])));
  TENSORAND_RETURN_IF_ERROR(enqueue());
  TENSORAND_RETURN_IF_ERROR(Cuda(cudaEventRecord(events[1])));
  TENSORAND_RETURN_IF_ERROR(Cuda(cudaEventSynchronize(events[1])));
  float milliseconds = 0;
  TENSORAND_RETURN_IF_ERROR(Cuda(cudaEventElapsedTime(&milliseconds, events[0], events[1])));
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  return milliseconds / 1e3;
}

absl::Status EnqueueMemset(std::span<std::byte> out) {
  return Cuda(cudaMemsetAsync(out.data(), 1, out.size()));
}

}  // namespace tensorand
