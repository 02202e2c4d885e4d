#pragma once

#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/base/mutex.h"

namespace tensorand {

// Helper threads shared by many callers. A caller never waits for work that has not started: it
// does that work itself, so a busy pool slows nobody below the speed of their own thread.
class ThreadPool {
 public:
  // `parallelism` counts the calling thread.
  explicit ThreadPool(int parallelism);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int parallelism() const { return static_cast<int>(helpers_.size()) + 1; }

  // Calls body(0) on this thread, and body(1) .. body(count - 1) on it and on any idle helpers.
  // While this thread only waits for them, it calls `meanwhile` now and then.
  void ParallelFor(
      int64_t count, absl::FunctionRef<void(int64_t)> body,
      absl::FunctionRef<void()> meanwhile = [] {});

 private:
  struct Loop;

  void Help();

  Mutex mutex_;
  ConditionVariable offered_;
  std::deque<Loop*> offers_ ABSL_GUARDED_BY(mutex_);  // one for each helper that a loop could use
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace tensorand
