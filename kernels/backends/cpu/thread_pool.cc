#include "kernels/backends/cpu/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace tensorand {

int UsableCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

struct ThreadPool::Loop {
  void Drain() {
    for (int64_t i = next++; i < count; i = next++) body(i);
  }

  int64_t count;
  absl::FunctionRef<void(int64_t)> body;
  std::atomic<int64_t> next = 1;
  int helpers_inside = 0;  // guarded by the pool's mutex
  std::condition_variable helper_left;
};

ThreadPool::ThreadPool(int parallelism) {
  for (int i = 1; i < parallelism; ++i) {
    helpers_.emplace_back([this](const std::stop_token& stop) { Help(stop); });
  }
}

void ThreadPool::ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body) {
  const int64_t wanted = std::min<int64_t>(count - 1, std::ssize(helpers_));
  if (wanted <= 0) {
    for (int64_t i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop{.count = count, .body = body};
  std::unique_lock lock(mutex_);
  offers_.insert(offers_.end(), wanted, &loop);
  lock.unlock();
  for (int64_t i = 0; i < wanted; ++i) offered_.notify_one();

  body(0);
  loop.Drain();

  lock.lock();
  std::erase(offers_, &loop);
  loop.helper_left.wait(lock, [&] { return loop.helpers_inside == 0; });
}

void ThreadPool::Overlap(absl::FunctionRef<void()> foreground,
                         absl::FunctionRef<void()> background) {
  ParallelFor(2, [&](int64_t i) { i == 0 ? foreground() : background(); });
}

void ThreadPool::Help(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (offered_.wait(lock, stop, [this] { return !offers_.empty(); })) {
    Loop& loop = *offers_.front();
    offers_.pop_front();
    ++loop.helpers_inside;
    lock.unlock();
    loop.Drain();
    lock.lock();
    if (--loop.helpers_inside == 0) loop.helper_left.notify_one();
  }
}

}  // namespace tensorand
