#include "kernels/resident/resident_buffer.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/backends/cuda/current_device.h"
#include "kernels/base/errors.h"
#include "kernels/resident/expand_onto.h"
#include "kernels/resident/gather.h"

namespace tensorand {
namespace {

bool IsGpu(const Device& device) { return device.info().backend == kCudaBackend; }

// Takes its values from memory, so that a device reads a buffer as it would compute a tensor.
class CopyKernel final : public Kernel {
 public:
  CopyKernel(const std::byte* from, int64_t element_size, bool on_gpu)
      : from_(from), element_size_(element_size), on_gpu_(on_gpu) {}

  absl::Status Fill(const Runs& elements, std::byte* out, const FillContext& context) override {
    const Runs runs = elements.InScalars(element_size_);
    if (on_gpu_) {
      return CudaStatus(
          cuda::LaunchGather(runs, from_, out, static_cast<cudaStream_t>(context.queue)));
    }
    for (uint64_t run = 0; run < runs.count; ++run) {
      std::memcpy(out + run * runs.length, from_ + runs.Start(run), runs.length);
    }
    return absl::OkStatus();
  }

 private:
  const std::byte* from_;
  int64_t element_size_;
  bool on_gpu_;
};

absl::StatusOr<HostBuffer> AllocateOnGpu(int ordinal, int64_t bytes, int64_t footprint) {
  const CurrentDevice current(ordinal);
  TENSORAND_RETURN_IF_ERROR(current.status());
  void* data = nullptr;
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMalloc(&data, footprint)));
  HostBuffer memory(static_cast<std::byte*>(data), [ordinal](std::byte* allocation) {
    const CurrentDevice owner(ordinal);
    cudaFree(allocation);
  });
  // The padding may hold another client's old tensor.
  TENSORAND_RETURN_IF_ERROR(
      CudaStatus(cudaMemsetAsync(memory.get() + bytes, 0, footprint - bytes, cudaStreamPerThread)));
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaStreamSynchronize(cudaStreamPerThread)));
  return memory;
}

}  // namespace

int64_t ResidentBuffer::Footprint(const Device& device, int64_t bytes) {
  const int64_t page = IsGpu(device) ? int64_t{2} << 20 : int64_t{64} << 10;
  return std::max<int64_t>(1, (bytes + page - 1) / page) * page;
}

absl::StatusOr<ResidentBuffer> ResidentBuffer::Allocate(Device& device, int64_t bytes) {
  const DeviceName& name = device.info().name;
  if (!IsGpu(device) && name.kind != kCpuKind) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "device", name.ToString(),
                      " cannot hold tensors; run on the CPU or a GPU");
  }
  TENSORAND_ASSIGN_OR_RETURN(HostBuffer memory,
                             IsGpu(device)
                                 ? AllocateOnGpu(name.ordinal, bytes, Footprint(device, bytes))
                                 : device.AllocateHost(bytes));
  return ResidentBuffer(device, std::move(memory), bytes);
}

absl::Status ResidentBuffer::Fill(Expansion& expansion, const StopToken& stop) {
  const std::span<std::byte> all(memory_.get(), size_);
  if (!IsGpu(*device_)) return expansion.Read(0, all, stop);
  const CurrentDevice current(device_->info().name.ordinal);
  TENSORAND_RETURN_IF_ERROR(current.status());
  constexpr int64_t kPieceBytes = int64_t{1} << 30;
  for (int64_t done = 0; done < size_; done += kPieceBytes) {
    TENSORAND_RETURN_IF_ERROR(stop.Check());
    TENSORAND_RETURN_IF_ERROR(ExpandOnto(*device_, expansion, done,
                                         all.subspan(done, std::min(kPieceBytes, size_ - done)),
                                         {stop, cudaStreamPerThread}));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaStreamSynchronize(cudaStreamPerThread)));
  }
  return absl::OkStatus();
}

absl::Status ResidentBuffer::Read(const Region& region, int64_t element_size, int64_t offset,
                                  std::span<std::byte> out, const StopToken& stop) const {
  CopyKernel copy(memory_.get(), element_size, IsGpu(*device_));
  const std::optional<DiagonalPatch> no_diagonal;
  return device_->FillHost({copy, region, no_diagonal, element_size, offset / element_size,
                            std::ssize(out) / element_size},
                           out.data(), stop);
}

absl::StatusOr<IpcTicket> ResidentBuffer::Export() const {
  if (IsGpu(*device_)) return ExportGpuMemory(device_->info().name.ordinal, memory_.get());
  return FieldError(absl::StatusCode::kFailedPrecondition, "handle",
                    "only a tensor held on a GPU can be mapped");
}

}  // namespace tensorand
