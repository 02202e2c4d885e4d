#include "client/python/native/long_call.h"

#include <unistd.h>

#include <utility>

namespace tensorand::python {

void LongCall::Retake() {
  if (released_ == nullptr) return;
  try {
    PyEval_RestoreThread(std::exchange(released_, nullptr));
  } catch (...) {
    // The interpreter is exiting, and would unwind this daemon thread through frames that forbid
    // it.
    while (true) pause();
  }
}

absl::Status LongCall::Check() {
  constexpr std::chrono::milliseconds kLongestHold{5};  // as Python's own threads take turns
  constexpr std::chrono::milliseconds kBetweenLooks{100};
  if (std::this_thread::get_id() == caller_ && !raised_) {
    const Clock::time_point now = Clock::now();
    if (!next_look_) next_look_ = now + kLongestHold;
    if (now > *next_look_) {
      Retake();
      raised_ = PyErr_CheckSignals() != 0;
      Release();
      next_look_ = Clock::now() + kBetweenLooks;
    }
  }
  return raised_ ? absl::CancelledError() : absl::OkStatus();
}

}  // namespace tensorand::python
