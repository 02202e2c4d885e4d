// Heavy work takes turns on the cores. Left to the kernel's scheduler, a hundred heavy calls would
// get a hundred times the share of one light one. Light calls take no turn, and never wait.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <thread>
#include <unordered_map>

#include "absl/status/status.h"
#include "kernels/base/mutex.h"
#include "kernels/base/stop_token.h"
#include "server/admission/party.h"

namespace tensorand::server {

// Serves namespaces in turn, and the connections of each in turn. Thread-safe.
class CoreQueue {
 public:
  explicit CoreQueue(int cores) : cores_(cores) {}

  // Tells of any call. While they come from several parties, or beside heavy work, a core is left
  // free for the light ones.
  void Notice(const Party& party);

  // `stop` is checked while it waits. After success, Leave must follow.
  absl::Status Take(const Party& party, const StopToken& stop);
  void Leave();

  // Whether one who has had a core for a while should leave it and take another turn.
  bool IsWanted();

 private:
  using Clock = std::chrono::steady_clock;
  struct Waiter;

  int Limit() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Serve() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int cores_;
  Mutex mutex_;
  int taken_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Waiter*> waiters_ ABSL_GUARDED_BY(mutex_);
  Party latest_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point shared_until_ ABSL_GUARDED_BY(mutex_);
  // The number of each one's latest turn.
  uint64_t turns_ ABSL_GUARDED_BY(mutex_) = 0;
  std::unordered_map<uint64_t, uint64_t> turn_of_space_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<uint64_t, uint64_t> turn_of_connection_ ABSL_GUARDED_BY(mutex_);
};

// One call's place in the queue. Only Yield is thread-safe.
class CoreTurn {
 public:
  // The arguments must outlive it. `party` may change while it has no core.
  CoreTurn(CoreQueue& queue, const Party& party, const StopToken& stop)
      : queue_(queue), party_(party), stop_(stop) {}
  CoreTurn(const CoreTurn&) = delete;
  CoreTurn& operator=(const CoreTurn&) = delete;
  ~CoreTurn() { Leave(); }

  // Each does nothing if it is already so.
  absl::Status Take();
  void Leave();

  // On the thread that took the core, lets others have it if its time is up.
  absl::Status Yield();

 private:
  CoreQueue& queue_;
  const Party& party_;
  const StopToken& stop_;
  std::atomic<std::thread::id> holder_;
  std::chrono::steady_clock::time_point end_;
};

}  // namespace tensorand::server
