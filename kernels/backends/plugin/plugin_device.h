// A plug-in's devices and kernels, as the rest of Tensorand sees them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/backends/plugin/tensorand_plugin.h"
#include "kernels/dispatch/device.h"
#include "kernels/dispatch/registry.h"

namespace tensorand::plugin {

// What a plug-in wrote, as one safe line.
std::string MessageOf(const TensorandError& error);

// The keys of the kernels that a plug-in's scalar types amount to. Its kind is their back end.
std::vector<KernelKey> KernelsOf(const TensorandPlugin& plugin);

// For any of those keys. It runs only on a device from MakeDevice.
std::unique_ptr<Kernel> MakeKernel(const Recipe& recipe);

// `cpu` provides its host memory, and must outlive it.
std::unique_ptr<Device> MakeDevice(const TensorandPlugin& plugin, uint32_t ordinal, Device& cpu);

}  // namespace tensorand::plugin
