#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "kernels/base/stop_token.h"

namespace tensorand::server {

// Marks the states that are being advanced outside a transaction, so that this server's other
// draws wait for them instead of spoiling the work. Correctness never rests on it. Thread-safe.
class Claims {
 public:
  static constexpr int kMaxWaiting = 128;

  // Waits until all of `names` are free, and takes them together.
  absl::Status Take(std::span<const std::string> names, const StopToken& stop);
  void Release(std::span<const std::string> names);

  bool AnyTaken(std::span<const std::string> names);

 private:
  bool AnyTakenLocked(std::span<const std::string> names) const;

  std::mutex mutex_;
  std::condition_variable released_;
  std::set<std::string> taken_;  // guarded by mutex_
  int waiting_ = 0;              // guarded by mutex_
};

}  // namespace tensorand::server
