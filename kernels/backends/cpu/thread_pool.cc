#include "kernels/backends/cpu/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace tensorand {

struct ThreadPool::Loop {
  void Drain() {
    for (int64_t i = next++; i < count; i = next++) body(i);
  }

  int64_t count;
  absl::FunctionRef<void(int64_t)> body;
  std::atomic<int64_t> next = 1;
  int helpers_inside = 0;  // guarded by the pool's mutex
  ConditionVariable helper_left;
};

ThreadPool::ThreadPool(int parallelism) {
  for (int i = 1; i < parallelism; ++i) {
    helpers_.emplace_back([this] { Help(); });
  }
}

ThreadPool::~ThreadPool() {
  const MutexLock lock(mutex_);
  closing_ = true;
  offered_.NotifyAll();
}

void ThreadPool::ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body,
                             absl::FunctionRef<void()> meanwhile) {
  const int64_t wanted = std::min<int64_t>(count - 1, std::ssize(helpers_));
  if (wanted <= 0) {
    for (int64_t i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop{.count = count, .body = body};
  {
    const MutexLock lock(mutex_);
    offers_.insert(offers_.end(), wanted, &loop);
  }
  for (int64_t i = 0; i < wanted; ++i) offered_.NotifyOne();

  body(0);
  loop.Drain();

  const MutexLock lock(mutex_);
  std::erase(offers_, &loop);
  while (loop.helpers_inside > 0) {
    constexpr std::chrono::milliseconds kLongestWait{20};
    if (loop.helper_left.WaitUntil(mutex_, std::chrono::steady_clock::now() + kLongestWait))
      continue;
    mutex_.Unlock();
    meanwhile();
    mutex_.Lock();
  }
}

void ThreadPool::Help() {
  const MutexLock lock(mutex_);
  while (!closing_) {
    if (offers_.empty()) {
      offered_.Wait(mutex_);
      continue;
    }
    Loop& loop = *offers_.front();
    offers_.pop_front();
    ++loop.helpers_inside;
    mutex_.Unlock();
    loop.Drain();
    mutex_.Lock();
    if (--loop.helpers_inside == 0) loop.helper_left.NotifyOne();
  }
}

}  // namespace tensorand
