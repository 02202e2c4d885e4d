#include "client/cpp/polling.h"

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/flags/declare.h"
#include "absl/flags/flag.h"
#include "absl/time/clock.h"

// gRPC's flags do what its environment variables do, which a library cannot safely set.
ABSL_DECLARE_FLAG(std::vector<std::string>, grpc_experiments);
ABSL_DECLARE_FLAG(std::optional<int32_t>, grpc_client_channel_backup_poll_interval_ms);

namespace tensorand::client {

void PreferReadingOnCallersThreads() {
  static std::once_flag once;
  std::call_once(once, [] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (std::getenv("GRPC_EXPERIMENTS") != nullptr) return;
    if (!absl::GetFlag(FLAGS_grpc_experiments).empty()) return;
    absl::SetFlag(&FLAGS_grpc_experiments, {"-event_engine_client"});
    // Between calls, only this notices that a server is leaving. It is 5 s by default.
    absl::SetFlag(&FLAGS_grpc_client_channel_backup_poll_interval_ms, 100);
  });
}

void PollFor(grpc::Channel& channel, absl::Duration duration) {
  const absl::Time end = absl::Now() + duration;
  while (absl::Now() < end) {
    channel.WaitForStateChange(channel.GetState(/*try_to_connect=*/false), absl::ToChronoTime(end));
  }
}

}  // namespace tensorand::client
