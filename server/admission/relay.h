#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorand::server {

using RelayStep = absl::FunctionRef<absl::Status(int64_t item)>;

// Makes and sends items 0 to count - 1, each step in order, up to the first item that fails.
//
// With a partner thread, one item is made while the one before it is sent. The two take alternate
// items, so that each sends what is still in its own core's cache.
absl::Status Relay(int64_t count, bool with_partner, RelayStep make, RelayStep send);

}  // namespace tensorand::server
