#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "kernels/base/mutex.h"
#include "kernels/base/stop_token.h"

namespace tensorand::server {

// Queues this server's draws behind one that is advancing their state outside a transaction, so
// that they do not spoil its work. Correctness never rests on it. Thread-safe.
class StateLocks {
 public:
  // Waits for all who asked earlier for any of `names`, which must differ from each other.
  absl::Status Take(std::span<const std::string> names, const StopToken& stop);
  void Release(std::span<const std::string> names);

  bool AnyTaken(std::span<const std::string> names);

 private:
  struct Waiter;
  void Leave(std::span<const std::string> names, const Waiter* waiter)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  // The first of each queue has the name, and is null once its Take has returned.
  std::map<std::string, std::deque<Waiter*>> queues_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
