#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/base/errors.h"

namespace tensorand::cuda {

struct FreeOnQueue {
  void operator()(void* memory) const { cudaFreeAsync(memory, stream); }

  cudaStream_t stream = nullptr;
};

// Memory of the current GPU, for work on one stream. It is freed in that stream's order.
template <typename T>
using QueueMemory = std::unique_ptr<T, FreeOnQueue>;

absl::StatusOr<void*> AllocateBytes(size_t bytes, cudaStream_t stream);

template <typename T>
absl::StatusOr<QueueMemory<T>> Allocate(size_t count, cudaStream_t stream) {
  TENSORAND_ASSIGN_OR_RETURN(void* memory, AllocateBytes(count * sizeof(T), stream));
  return QueueMemory<T>(static_cast<T*>(memory), {stream});
}

template <typename T>
absl::StatusOr<QueueMemory<T>> Upload(std::span<const T> values, cudaStream_t stream) {
  TENSORAND_ASSIGN_OR_RETURN(QueueMemory<T> memory, Allocate<T>(values.size(), stream));
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMemcpyAsync(
      memory.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice, stream)));
  return memory;
}

// Whether the stream's work is being recorded in a graph.
bool Captures(cudaStream_t stream);

}  // namespace tensorand::cuda
