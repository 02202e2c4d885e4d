#include "server/admission/core_queue.h"

#include <algorithm>
#include <utility>

#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr std::chrono::milliseconds kTurn{4};
constexpr std::chrono::milliseconds kStopPoll{200};
constexpr std::chrono::seconds kCompanyLasts{1};
constexpr size_t kMostRemembered = 4096;

}  // namespace

struct CoreQueue::Waiter {
  Party party;
  bool served = false;
  ConditionVariable woken;
};

void CoreQueue::Notice(const Party& party) {
  const MutexLock lock(mutex_);
  if (std::exchange(latest_, party) != party || taken_ > 0) {
    shared_until_ = Clock::now() + kCompanyLasts;
  }
}

int CoreQueue::Limit() const {
  return Clock::now() < shared_until_ ? std::max(cores_ - 1, 1) : cores_;
}

absl::Status CoreQueue::Take(const Party& party, const StopToken& stop) {
  Waiter self{party};
  const MutexLock lock(mutex_);
  waiters_.push_back(&self);
  for (Serve(); !self.served; Serve()) {
    if (self.woken.WaitUntil(mutex_, Clock::now() + kStopPoll)) continue;
    mutex_.Unlock();
    absl::Status status = stop.Check();
    mutex_.Lock();
    if (status.ok() || self.served) continue;
    waiters_.remove(&self);
    return status;
  }
  return absl::OkStatus();
}

void CoreQueue::Leave() {
  const MutexLock lock(mutex_);
  --taken_;
  Serve();
}

bool CoreQueue::IsWanted() {
  const MutexLock lock(mutex_);
  return !waiters_.empty() || taken_ > Limit();
}

void CoreQueue::Serve() {
  for (; !waiters_.empty() && taken_ < Limit(); ++taken_) {
    if (turn_of_space_.size() + turn_of_connection_.size() > kMostRemembered) {
      turn_of_space_.clear();
      turn_of_connection_.clear();
    }
    auto next = waiters_.end();
    std::pair<uint64_t, uint64_t> earliest;
    for (auto waiter = waiters_.begin(); waiter != waiters_.end(); ++waiter) {
      const Party& party = (*waiter)->party;
      const std::pair latest(turn_of_space_[party.space], turn_of_connection_[party.connection]);
      if (next != waiters_.end() && latest >= earliest) continue;
      next = waiter;
      earliest = latest;
    }
    Waiter& chosen = **next;
    waiters_.erase(next);
    turn_of_space_[chosen.party.space] = turn_of_connection_[chosen.party.connection] = ++turns_;
    chosen.served = true;
    chosen.woken.NotifyOne();
  }
}

absl::Status CoreTurn::Take() {
  if (holder_ != std::thread::id()) return absl::OkStatus();
  TENSORAND_RETURN_IF_ERROR(queue_.Take(party_, stop_));
  holder_ = std::this_thread::get_id();
  end_ = std::chrono::steady_clock::now() + kTurn;
  return absl::OkStatus();
}

void CoreTurn::Leave() {
  if (holder_.exchange(std::thread::id()) != std::thread::id()) queue_.Leave();
}

absl::Status CoreTurn::Yield() {
  if (holder_ != std::this_thread::get_id() || std::chrono::steady_clock::now() < end_ ||
      !queue_.IsWanted()) {
    return absl::OkStatus();
  }
  Leave();
  return Take();
}

}  // namespace tensorand::server
