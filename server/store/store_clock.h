#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/base/mutex.h"
#include "server/store/transaction.h"

namespace tensorand::server {

// Since this machine started, sleep included. Nobody can set it.
absl::Duration Uptime();

// The storage's clock, less every jump forward that it has been seen to make, so that a jump ends
// nothing early. A jump is time that passed on that clock and not in this machine's uptime. The sum
// of them is stored, so all replicas read the same time. Thread-safe.
class StoreClock {
 public:
  static constexpr std::string_view kKey = "\377clock";

  StoreClock();

  // The storage's clock showed `shown` at some moment between the two uptimes.
  absl::StatusOr<StoreTime> Read(Transaction& transaction, absl::Time shown,
                                 absl::Duration uptime_before, absl::Duration uptime_after);

 private:
  const std::string boot_id_;
  Mutex mutex_;
  // What the store's clock would have shown when this machine started, at the latest.
  std::optional<absl::Time> boot_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
