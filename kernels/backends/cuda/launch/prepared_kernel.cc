#include "kernels/backends/cuda/launch/prepared_kernel.h"

#include "kernels/backends/cuda/device/current_device.h"
#include "kernels/dispatch/device.h"

namespace tensorand::cuda {

// The caller's streams may be gone by now.
PreparedKernel::~PreparedKernel() {
  if (last_use_ == nullptr) return;
  const CurrentDevice owner(ordinal_);
  cudaStreamWaitEvent(cudaStreamPerThread, last_use_);
  for (void* memory : kept_) cudaFreeAsync(memory, cudaStreamPerThread);
  cudaEventDestroy(last_use_);
}

absl::Status PreparedKernel::Fill(const Runs& runs, std::byte* out, const FillContext& context) {
  auto* stream = static_cast<cudaStream_t>(context.queue);
  if (Captures(stream)) return CannotCapture("a draw that sorts or has tensors as parameters");
  if (last_use_ == nullptr) {
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaGetDevice(&ordinal_)));
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaEventCreateWithFlags(&last_use_, cudaEventDisableTiming)));
  }
  absl::Status status = CudaStatus(cudaStreamWaitEvent(stream, last_use_));
  if (status.ok() && !is_prepared_) status = Prepare(stream);
  is_prepared_ |= status.ok();
  if (status.ok()) status = Launch(runs, out, stream);
  status.Update(CudaStatus(cudaEventRecord(last_use_, stream)));
  return status;
}

absl::StatusOr<ArgumentMaps> PreparedKernel::UploadOperands(const TensorSpec& tensor,
                                                            cudaStream_t stream,
                                                            const void* first) {
  TENSORAND_ASSIGN_OR_RETURN(ArgumentMaps maps, ArgumentMaps::Of(tensor));
  if (first != nullptr) maps.maps[0].numbers = static_cast<const uint64_t*>(first);
  bool uploaded = false;
  for (OperandMap& map : maps.maps) {
    if (map.numbers == nullptr || map.on_gpu) continue;
    uploaded = true;
    TENSORAND_ASSIGN_OR_RETURN(map.numbers, Keep(Upload(std::span(map.numbers, map.size), stream)));
    if (map.starts == nullptr) continue;
    TENSORAND_ASSIGN_OR_RETURN(map.starts, Keep(Upload(std::span(map.starts, map.runs), stream)));
  }
  // If the caller's memory is pinned, it has not been read until then.
  if (uploaded) TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaStreamSynchronize(stream)));
  return maps;
}

}  // namespace tensorand::cuda
