#include "server/admission/read_gate.h"

namespace tensorand::server {
namespace {

constexpr int kPlacesOfConnection = 4;
constexpr std::chrono::milliseconds kPlaceLasts{500};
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
  const auto reading = readings_.insert(
      readings_.begin(), {connection, histories_[connection], Clock::now() + kPlaceLasts});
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
  const Clock::time_point now = Clock::now();
  int own = 0;
  int64_t maybe_large = 0;
  for (const Reading& reading : readings_) {
    if (reading.end <= now) break;
    own += reading.connection == connection ? 1 : 0;
    maybe_large += reading.history == History::kSmall ? 0 : 1;
  }
  const History history = histories_[connection];
  return own < kPlacesOfConnection &&
         (history == History::kSmall ||
          maybe_large < (history == History::kNone ? places_ : places_ / 2));
}

}  // namespace tensorand::server
