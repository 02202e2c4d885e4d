#include "server/generators/claims.h"

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/errors.h"

namespace tensorand::server {

absl::Status Claims::Take(std::span<const std::string> names, const StopToken& stop) {
  constexpr std::chrono::milliseconds kStopPoll{50};
  std::unique_lock lock(mutex_);
  if (waiting_ >= kMaxWaiting && AnyTakenLocked(names)) {
    return FieldError(absl::StatusCode::kResourceExhausted, "index", kMaxWaiting,
                      " calls already wait behind long draws on sequential streams");
  }
  ++waiting_;
  const absl::Cleanup stop_waiting = [this] { --waiting_; };
  while (!released_.wait_for(lock, kStopPoll, [&] { return !AnyTakenLocked(names); })) {
    lock.unlock();
    absl::Status status = stop.Check();
    lock.lock();
    if (!status.ok()) return status;
  }
  taken_.insert(names.begin(), names.end());
  return absl::OkStatus();
}

void Claims::Release(std::span<const std::string> names) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : names) taken_.erase(name);
  released_.notify_all();
}

bool Claims::AnyTaken(std::span<const std::string> names) {
  const std::scoped_lock lock(mutex_);
  return AnyTakenLocked(names);
}

bool Claims::AnyTakenLocked(std::span<const std::string> names) const {
  return std::ranges::any_of(names, [this](const auto& name) { return taken_.contains(name); });
}

}  // namespace tensorand::server
