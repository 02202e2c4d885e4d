#pragma once

#include <cstdint>

#include "kernels/selection/runs.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::server {

struct DrawLimits {
  int max_rank = kMaxRank;
  int64_t max_elements = kMaxElements;
  int64_t max_call_bytes = int64_t{64} << 30;
  // For requests, replies and scratch space.
  int64_t memory_budget = int64_t{2} << 30;
  int max_streams = 768;
  int max_small_calls = 512;
  int max_request_bytes = 16 << 20;
};

}  // namespace tensorand::server
