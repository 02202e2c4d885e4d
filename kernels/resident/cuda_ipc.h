#pragma once

#include "absl/status/statusor.h"
#include "kernels/dispatch/device_memory.h"

namespace tensorand {

// Maps the GPU memory that another process of this machine has exported.
absl::StatusOr<MappedMemory> MapGpuMemory(const IpcTicket& ticket);

}  // namespace tensorand
