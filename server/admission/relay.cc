#include "server/admission/relay.h"

#include <array>
#include <thread>
#include <utility>

#include "kernels/base/mutex.h"

namespace tensorand::server {
namespace {

class Turns {
 public:
  Turns(int64_t count, RelayStep make, RelayStep send) : steps_{make, send}, end_(count) {}

  void Take(int64_t first, int64_t stride) {
    for (int64_t item = first; Run(kMake, item) && Run(kSend, item);) item += stride;
  }

  absl::Status result() {
    const MutexLock lock(mutex_);
    return result_;
  }

 private:
  static constexpr size_t kMake = 0, kSend = 1;

  bool Run(size_t step, int64_t item) {
    {
      const MutexLock lock(mutex_);
      while (item < end_ && item != next_[step]) moved_.Wait(mutex_);
      if (item >= end_) return false;
    }
    absl::Status status = steps_[step](item);
    {
      const MutexLock lock(mutex_);
      ++next_[step];
      if (!status.ok() && item < end_) {
        end_ = item;
        result_ = std::move(status);
      }
    }
    moved_.NotifyOne();
    return true;
  }

  const std::array<RelayStep, 2> steps_;
  Mutex mutex_;
  ConditionVariable moved_;
  std::array<int64_t, 2> next_ ABSL_GUARDED_BY(mutex_) = {};
  int64_t end_ ABSL_GUARDED_BY(mutex_);  // the count, or the first item that failed
  absl::Status result_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status Relay(int64_t count, bool with_partner, RelayStep make, RelayStep send) {
  Turns turns(count, make, send);
  if (with_partner) {
    const std::jthread partner([&] { turns.Take(1, 2); });
    turns.Take(0, 2);
  } else {
    turns.Take(0, 1);
  }
  return turns.result();
}

}  // namespace tensorand::server
