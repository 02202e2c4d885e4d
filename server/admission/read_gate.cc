#include "server/admission/read_gate.h"

namespace tensorand::server {
namespace {

constexpr int kPlacesOfConnection = 4;
// How long a slow sender can hold others up. Those known to send large requests can afford to wait.
constexpr std::chrono::milliseconds kLongestWait{500};
constexpr std::chrono::milliseconds kLongestWaitOfLarge{10'000};
constexpr std::chrono::milliseconds kBetweenLooks{100};
constexpr size_t kMostHistories = 1 << 16;

}  // namespace

absl::Status ReadGate::Pass(uint64_t connection, const StopToken& stop,
                            absl::FunctionRef<size_t()> read) {
  const MutexLock lock(mutex_);
  while (!HasRoom(connection)) {
    if (freed_.WaitUntil(mutex_, Clock::now() + kBetweenLooks)) continue;
    mutex_.Unlock();
    absl::Status status = stop.Check();
    mutex_.Lock();
    if (!status.ok()) return status;
  }
  const auto reading =
      readings_.insert(readings_.begin(), {connection, histories_[connection], Clock::now()});
  mutex_.Unlock();
  const size_t bytes = read();
  mutex_.Lock();
  readings_.erase(reading);
  if (histories_.size() > kMostHistories) histories_.clear();
  histories_[connection] = bytes > kLargestSmall ? History::kLarge : History::kSmall;
  freed_.NotifyAll();
  return absl::OkStatus();
}

bool ReadGate::HasRoom(uint64_t connection) {
  const History history = histories_[connection];
  const Clock::time_point earliest =
      Clock::now() - (history == History::kLarge ? kLongestWaitOfLarge : kLongestWait);
  int own = 0;
  int64_t maybe_large = 0;
  for (const Reading& reading : readings_) {
    if (reading.start <= earliest) break;
    own += reading.connection == connection ? 1 : 0;
    maybe_large += reading.history == History::kSmall ? 0 : 1;
  }
  return own < kPlacesOfConnection &&
         (history == History::kSmall ||
          maybe_large < (history == History::kNone ? places_ : places_ / 2));
}

}  // namespace tensorand::server
