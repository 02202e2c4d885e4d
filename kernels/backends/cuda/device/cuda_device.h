#pragma once

#include <memory>

#include "kernels/dispatch/device.h"

namespace tensorand {

// The GPU's memory is first used by its first draw.
std::unique_ptr<Device> MakeCudaDevice(DeviceInfo info);

}  // namespace tensorand
