#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kernels/selection/runs.h"
#include "kernels/tensor/tensor_spec.h"
#include "server/generators/ledger.h"
#include "server/observe/call_report.h"

namespace tensorand::server {

struct DrawLimits {
  int max_rank = kMaxRank;
  int64_t max_elements = kMaxElements;
  int64_t max_call_bytes = int64_t{64} << 30;
  // For replies, selections and scratch space. An eighth of it is kept for small calls.
  int64_t memory_budget = int64_t{2} << 30;
  int max_streams = 768;
};

struct HoldLimits {
  int64_t bytes = int64_t{4} << 30;
  int64_t token_bytes = int64_t{4} << 30;
  absl::Duration longest_lease = absl::Hours(1);
  bool cuda_ipc = false;
};

// main.cc describes each of these as a flag.
struct ServerOptions {
  std::string listen = "127.0.0.1:50051";
  std::string state = "memory";
  int threads = 0;
  std::vector<std::string> plugins;

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens;
  bool insecure = false;

  DrawLimits limits;
  HoldLimits holding;
  StateRules rules;
  Quota quota;
  int max_request_bytes = 16 << 20;
  int max_small_calls = 512;
  absl::Duration request_id_ttl = absl::Hours(1);

  std::string metrics_listen;
  std::string health_listen;
  LoggedCalls log_calls = LoggedCalls::kFailed;

  absl::Duration drain_delay;
  absl::Duration drain_timeout = absl::Seconds(20);
};

}  // namespace tensorand::server
