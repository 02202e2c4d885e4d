#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/admission/limits.h"
#include "server/auth/credentials.h"
#include "server/held/limits.h"
#include "server/observe/call_report.h"
#include "server/running_store.h"

namespace tensorand::server {

// main.cc describes each of these as a flag.
struct ServerOptions {
  std::string listen = "127.0.0.1:50051";
  int threads = 0;
  std::vector<std::string> plugins;

  StoreOptions store;
  AccessOptions access;
  DrawLimits limits;
  HoldLimits holding;

  std::string metrics_listen;
  std::string health_listen;
  LoggedCalls log_calls = LoggedCalls::kFailed;

  absl::Duration drain_delay;
  absl::Duration drain_timeout = absl::Seconds(20);
};

}  // namespace tensorand::server
