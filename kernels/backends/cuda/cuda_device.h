#pragma once

#include <memory>
#include <vector>

#include "kernels/dispatch/device.h"

namespace tensorand {

// Every visible GPU; none where there is no driver. A GPU's memory is first used by its first draw.
std::vector<std::unique_ptr<Device>> DiscoverCudaDevices();

}  // namespace tensorand
