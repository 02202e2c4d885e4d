#pragma once

#include <memory>

#include "kernels/backends/cpu/thread_pool.h"
#include "kernels/dispatch/device.h"

namespace tensorand {

// Runs CPU kernels on `pool`, which must outlive the device.
std::unique_ptr<Device> MakeCpuDevice(ThreadPool& pool);

}  // namespace tensorand
