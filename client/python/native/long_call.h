#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "client/python/native/module.h"
#include "kernels/base/stop_token.h"

namespace tensorand::python {

// Work that is begun with the GIL, and may turn out to be long. If it does, other threads get the
// GIL, and signal handlers run now and then. The GIL is back by the end of this object.
class LongCall {
 public:
  LongCall() = default;
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;
  ~LongCall() { Retake(); }

  // Stops the work once a handler has raised an exception, which is left set.
  StopToken Token() {
    return StopToken([this] { return Check(); });
  }

  // For work that is known to be long.
  void Release() {
    if (released_ == nullptr) released_ = PyEval_SaveThread();
  }

  void Retake();

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Check();

  PyThreadState* released_ = nullptr;
  std::thread::id caller_ = std::this_thread::get_id();
  std::optional<Clock::time_point> next_look_;
  std::atomic<bool> raised_ = false;
};

}  // namespace tensorand::python
