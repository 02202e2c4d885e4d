#include "server/generators/state_locks.h"

#include <algorithm>
#include <chrono>

namespace tensorand::server {

struct StateLocks::Waiter {
  size_t missing = 0;  // queues in which it is not yet first
  ConditionVariable woken;
};

absl::Status StateLocks::Take(std::span<const std::string> names, const StopToken& stop) {
  constexpr std::chrono::milliseconds kStopPoll{200};
  Waiter self;
  const MutexLock lock(mutex_);
  for (const std::string& name : names) {
    std::deque<Waiter*>& queue = queues_[name];
    self.missing += queue.empty() ? 0 : 1;
    queue.push_back(&self);
  }
  while (self.missing > 0) {
    if (self.woken.WaitUntil(mutex_, std::chrono::steady_clock::now() + kStopPoll)) continue;
    mutex_.Unlock();
    absl::Status status = stop.Check();
    mutex_.Lock();
    if (status.ok()) continue;
    Leave(names, &self);
    return status;
  }
  for (const std::string& name : names) queues_[name].front() = nullptr;
  return absl::OkStatus();
}

void StateLocks::Release(std::span<const std::string> names) {
  const MutexLock lock(mutex_);
  Leave(names, nullptr);
}

void StateLocks::Leave(std::span<const std::string> names, const Waiter* waiter) {
  for (const std::string& name : names) {
    std::deque<Waiter*>& queue = queues_[name];
    const bool was_first = queue.front() == waiter;
    queue.erase(std::ranges::find(queue, waiter));
    if (queue.empty()) {
      queues_.erase(name);
    } else if (was_first && --queue.front()->missing == 0) {
      queue.front()->woken.NotifyOne();
    }
  }
}

bool StateLocks::AnyTaken(std::span<const std::string> names) {
  const MutexLock lock(mutex_);
  for (const std::string& name : names) {
    if (queues_.contains(name)) return true;
  }
  return false;
}

}  // namespace tensorand::server
