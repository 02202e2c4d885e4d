#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "client/python/native/long_call.h"
#include "kernels/base/errors.h"
#include "kernels/generator/generator.h"

namespace tensorand::python {

// A Generator for Python's threads. Its members are guarded by the GIL, so a long reservation works
// on a copy, while other threads wait for their turn.
class SharedGenerator {
 public:
  explicit SharedGenerator(State state) : generator_(std::move(state)) {}

  const State& state() const { return generator_.state(); }
  const Stream& stream() const { return generator_.stream(); }

  // No draw may pass this offset, at which a block ends. Without one, none may be made at all.
  std::optional<uint64_t> limit = UINT64_MAX;

  // How many offsets the last draw wanted that the limit stopped; 0 if there was no limit.
  uint64_t wanted() const { return wanted_; }

  absl::Status Set(State state) {
    TENSORAND_RETURN_IF_ERROR(AwaitTurn());
    generator_ = Generator(std::move(state));
    return absl::OkStatus();
  }

  // Calls step(generator, stop). If the limit is in the way, that is undone, and the answer
  // IsPastLimit.
  template <typename Step>
  std::invoke_result_t<Step, Generator&, const StopToken&> Move(const Step& step) {
    TENSORAND_RETURN_IF_ERROR(AwaitTurn());
    wanted_ = 0;
    if (!limit) return absl::UnavailableError("");
    return MoveUpTo(*limit, step);
  }

  static bool IsPastLimit(const absl::Status& status) {
    return absl::IsUnavailable(status) && status.message().empty();
  }

  // In a forked child, where the thread that had the turn is gone.
  void AfterFork() { is_taken_ = false; }

 private:
  template <typename Step>
  auto MoveUpTo(uint64_t end, const Step& step) {
    Generator moved = generator_;
    is_taken_ = true;
    const absl::Cleanup give_back = [this] { is_taken_ = false; };
    auto result = step(moved, LongCall().Token());
    if (moved.state().position.offset <= end) {
      generator_ = std::move(moved);
    } else if (result.ok()) {
      wanted_ = moved.state().position.offset - state().position.offset;
      result = absl::UnavailableError("");
    }
    return result;
  }

  absl::Status AwaitTurn() const {
    while (is_taken_) {
      if (PyErr_CheckSignals() != 0) return absl::CancelledError();
      LongCall wait;
      wait.Release();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return absl::OkStatus();
  }

  Generator generator_;
  uint64_t wanted_ = 0;
  bool is_taken_ = false;
};

}  // namespace tensorand::python
