#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/dispatch/device_memory.h"

namespace tensorand::cuda {

std::unique_ptr<DeviceMemory> MakeMemory(int ordinal);

absl::StatusOr<MappedMemory> MapMemory(const IpcTicket& ticket);

}  // namespace tensorand::cuda
