#pragma once

#include "absl/status/status.h"
#include "kernels/dispatch/device.h"
#include "kernels/dispatch/registry.h"

namespace tensorand::plugin {

// Runs one of a plug-in's kernels on one of its devices, over cases chosen to show the usual
// mistakes, and refuses any byte that differs from the CPU's.
absl::Status CheckKnownAnswers(const Registry& registry, const KernelKey& key, Device& device,
                               Device& cpu);

}  // namespace tensorand::plugin
