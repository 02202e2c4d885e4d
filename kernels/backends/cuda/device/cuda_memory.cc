#include "kernels/backends/cuda/device/cuda_memory.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>

#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/backends/cuda/device/current_device.h"
#include "kernels/backends/cuda/device/gather.h"
#include "kernels/backends/cuda/device/queue_memory.h"
#include "kernels/backends/cuda/launch/launching_kernel.h"
#include "kernels/base/errors.h"

namespace tensorand::cuda {
namespace {

class CudaMemory final : public DeviceMemory {
 public:
  explicit CudaMemory(int ordinal) : ordinal_(ordinal) {}

  int64_t page_bytes() const override { return int64_t{2} << 20; }

  absl::StatusOr<HostBuffer> Allocate(int64_t used, int64_t footprint) const override {
    const CurrentDevice current(ordinal_);
    TENSORAND_RETURN_IF_ERROR(current.status());
    void* data = nullptr;
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMalloc(&data, footprint)));
    HostBuffer memory(static_cast<std::byte*>(data), [ordinal = ordinal_](std::byte* allocation) {
      const CurrentDevice owner(ordinal);
      cudaFree(allocation);
    });
    // The padding may hold another client's old tensor.
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaMemsetAsync(memory.get() + used, 0, footprint - used, cudaStreamPerThread)));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaStreamSynchronize(cudaStreamPerThread)));
    return memory;
  }

  absl::Status Upload(std::span<const std::byte> from, std::byte* to, void* queue) const override {
    const CurrentDevice current(ordinal_);
    TENSORAND_RETURN_IF_ERROR(current.status());
    // A copy from pageable memory has read its source by the time it returns.
    return CudaStatus(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice,
                                      static_cast<cudaStream_t>(queue)));
  }

  absl::Status Scatter(absl::FunctionRef<absl::Status(std::span<std::byte>)> fill, const Runs& runs,
                       std::byte* to, void* queue) const override {
    const CurrentDevice current(ordinal_);
    TENSORAND_RETURN_IF_ERROR(current.status());
    auto* const stream = static_cast<cudaStream_t>(queue);
    const size_t bytes = runs.count * runs.length;
    TENSORAND_ASSIGN_OR_RETURN(const auto dense, cuda::Allocate<std::byte>(bytes, stream));
    TENSORAND_RETURN_IF_ERROR(fill({dense.get(), bytes}));
    return CudaStatus(LaunchScatter(runs, dense.get(), to, stream));
  }

  absl::Status RunAndWait(absl::FunctionRef<absl::Status(void*)> enqueue) const override {
    const CurrentDevice current(ordinal_);
    TENSORAND_RETURN_IF_ERROR(current.status());
    TENSORAND_RETURN_IF_ERROR(enqueue(cudaStreamPerThread));
    return CudaStatus(cudaStreamSynchronize(cudaStreamPerThread));
  }

  std::unique_ptr<Kernel> MakeCopyKernel(const std::byte* from,
                                         int64_t element_size) const override {
    return MakeLaunchingKernel([=](const Runs& elements, std::byte* out, cudaStream_t stream) {
      return LaunchGather(elements.InScalars(element_size), from, out, stream);
    });
  }

  absl::StatusOr<IpcTicket> Export(std::byte* allocation) const override {
    const CurrentDevice current(ordinal_);
    TENSORAND_RETURN_IF_ERROR(current.status());
    cudaIpcMemHandle_t handle{};
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaIpcGetMemHandle(&handle, allocation)));
    std::array<char, 32> bus{};
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaDeviceGetPCIBusId(bus.data(), bus.size(), ordinal_)));
    return IpcTicket{std::string(handle.reserved, sizeof handle.reserved), bus.data()};
  }

 private:
  int ordinal_;
};

}  // namespace

std::unique_ptr<DeviceMemory> MakeMemory(int ordinal) {
  return std::make_unique<CudaMemory>(ordinal);
}

absl::StatusOr<MappedMemory> MapMemory(const IpcTicket& ticket) {
  cudaIpcMemHandle_t handle{};
  if (ticket.handle.size() != sizeof handle.reserved) {
    return InvalidField("cuda_ipc_handle", "has ", ticket.handle.size(), " bytes, not ",
                        sizeof handle.reserved);
  }
  std::ranges::copy(ticket.handle, handle.reserved);
  int ordinal = 0;
  if (!CudaStatus(cudaDeviceGetByPCIBusId(&ordinal, ticket.pci_bus_id.c_str())).ok()) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "handle", "this process cannot see ",
                      "the server's GPU, at ", Quoted(ticket.pci_bus_id));
  }
  const CurrentDevice current(ordinal);
  TENSORAND_RETURN_IF_ERROR(current.status());
  void* data = nullptr;
  TENSORAND_RETURN_IF_ERROR(
      CudaStatus(cudaIpcOpenMemHandle(&data, handle, cudaIpcMemLazyEnablePeerAccess)));
  const auto unmap = [ordinal](std::byte* mapped) {
    const CurrentDevice owner(ordinal);
    cudaIpcCloseMemHandle(mapped);
  };
  return MappedMemory{{static_cast<std::byte*>(data), unmap}, ordinal};
}

}  // namespace tensorand::cuda
