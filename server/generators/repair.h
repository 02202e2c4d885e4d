#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"
#include "server/store/store.h"

namespace tensorand::server {

struct RepairReport {
  int64_t namespaces = 0;
  int64_t moved_states = 0;
  // Where those states are that were not simply moved, in words. See Skip.
  std::vector<std::string> used_up;
  std::vector<std::string> reseeded;
  std::vector<std::string> lost;  // were current, so now start from entropy
};

// Makes a store that may lack any of its records, or have old ones, consistent again, and moves
// every state a long way on. Nobody else may use the store meanwhile. It may be run again.
absl::StatusOr<RepairReport> RepairBySkippingAhead(Store& store, const Registry& registry);

// For the operator.
std::string ToString(const RepairReport& report);

}  // namespace tensorand::server
