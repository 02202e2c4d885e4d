// A request's size is not known until all of it has arrived, and if gRPC runs out of buffers it
// drops connections at random. So only a few requests that may be large are read at a time.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/base/mutex.h"
#include "kernels/base/stop_token.h"

namespace tensorand::server {

// Judges a connection by its latest request. One whose request was small waits for no other; a new
// one has twice the places of those whose request was large. Thread-safe.
class ReadGate {
 public:
  static constexpr size_t kLargestSmall = size_t{256} << 10;

  // For so many large requests at once.
  explicit ReadGate(int64_t places) : places_(places < 2 ? 2 : places) {}

  // Waits for a place, and calls `read`, which returns how many bytes it got.
  absl::Status Pass(uint64_t connection, const StopToken& stop, absl::FunctionRef<size_t()> read);

 private:
  using Clock = std::chrono::steady_clock;
  enum class History : uint8_t { kNone, kSmall, kLarge };

  struct Reading {
    uint64_t connection;
    History history;
    Clock::time_point start;
  };

  bool HasRoom(uint64_t connection) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t places_;
  Mutex mutex_;
  ConditionVariable freed_;
  std::list<Reading> readings_ ABSL_GUARDED_BY(mutex_);  // the latest first
  std::unordered_map<uint64_t, History> histories_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
