#pragma once

#include <string>

#include "absl/status/status.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/registry.h"

namespace tensorand {

// Adds the devices and kernels of the shared library at `path`, once each kernel has given the
// CPU's bytes on each device. A refused plug-in adds nothing. Call it before other threads use
// `registry`, which comes from MakeBuiltinRegistry, or `devices`.
absl::Status LoadPlugin(const std::string& path, Registry& registry, Devices& devices);

}  // namespace tensorand
