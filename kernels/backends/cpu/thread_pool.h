#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace tensorand {

// The cores that this process may run on.
int UsableCores();

// Helper threads shared by many callers. A caller never waits for work that has not started: it
// does that work itself, so a busy pool slows nobody below the speed of their own thread.
class ThreadPool {
 public:
  // `parallelism` counts the calling thread.
  explicit ThreadPool(int parallelism);

  int parallelism() const { return static_cast<int>(helpers_.size()) + 1; }

  // Calls body(0) on this thread, and body(1) .. body(count - 1) on it and on any idle helpers.
  void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body);

  // Runs `foreground` on this thread and `background` beside it, or after it if no helper is idle.
  void Overlap(absl::FunctionRef<void()> foreground, absl::FunctionRef<void()> background);

 private:
  struct Loop;

  void Help(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any offered_;
  std::deque<Loop*> offers_;  // guarded by mutex_; one entry for each helper that a loop could use
  std::vector<std::jthread> helpers_;
};

}  // namespace tensorand
