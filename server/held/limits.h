#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace tensorand::server {

struct HoldLimits {
  int64_t bytes = int64_t{4} << 30;
  int64_t token_bytes = int64_t{4} << 30;
  absl::Duration longest_lease = absl::Hours(1);
  bool cuda_ipc = false;
};

}  // namespace tensorand::server
