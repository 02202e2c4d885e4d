#pragma once

#include <cstdint>

#include "kernels/selection/runs.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::server {

struct DrawLimits {
  int max_rank = kMaxRank;
  int64_t max_elements = kMaxElements;
  int64_t max_call_bytes = int64_t{64} << 30;
  // For replies, selections and scratch space. An eighth of it is kept for small calls.
  int64_t memory_budget = int64_t{2} << 30;
  int max_streams = 768;
};

}  // namespace tensorand::server
