#pragma once

#include "absl/status/status.h"
#include "kernels/base/stop_token.h"
#include "server/generators/generators.h"

namespace tensorand::server {

// Removes expired request ids and namespaces, and what deleted ones have left, in transactions
// short enough that other calls hardly notice. Returns when nothing more is due.
absl::Status Sweep(Generators& generators, const StopToken& stop = {});

}  // namespace tensorand::server
