#include "kernels/resident/cuda_ipc.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>

#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/backends/cuda/current_device.h"
#include "kernels/base/errors.h"

namespace tensorand {

absl::StatusOr<IpcTicket> ExportGpuMemory(int ordinal, void* allocation) {
  const CurrentDevice current(ordinal);
  TENSORAND_RETURN_IF_ERROR(current.status());
  cudaIpcMemHandle_t handle{};
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaIpcGetMemHandle(&handle, allocation)));
  std::array<char, 32> bus{};
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaDeviceGetPCIBusId(bus.data(), bus.size(), ordinal)));
  return IpcTicket{std::string(handle.reserved, sizeof handle.reserved), bus.data()};
}

absl::StatusOr<MappedMemory> MapGpuMemory(const IpcTicket& ticket) {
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

}  // namespace tensorand
