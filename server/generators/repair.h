#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"
#include "server/store/store.h"

namespace tensorand::server {

struct RepairReport {
  int64_t namespaces = 0;
  int64_t states = 0;
  int64_t replaced_states = 0;  // were current and are lost, so now start from entropy
};

// Makes a store that may lack any of its records, or have old ones, consistent again, and moves
// every state a long way on. Nobody else may use the store meanwhile. It may be run again.
absl::StatusOr<RepairReport> RepairBySkippingAhead(Store& store, const Registry& registry);

}  // namespace tensorand::server
