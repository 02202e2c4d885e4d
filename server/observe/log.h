#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/log/log_sink.h"
#include "kernels/base/mutex.h"
#include "server/observe/call_report.h"
#include "server/observe/log_line.pb.h"

namespace tensorand::server {

// JSON lines on standard error. A line that would have to wait for the reader is dropped and
// counted, so that a stuck collector cannot stop the server. Thread-safe.
class Log final : private absl::LogSink {
 public:
  enum class Level : uint8_t { kInfo, kWarning, kError };

  explicit Log(LoggedCalls calls) : calls_(calls) {}
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() override;

  // From now on, Abseil's warnings and errors, and so gRPC's, are lines too. Its lesser messages
  // never are: gRPC's traces quote headers.
  void TakeLibraryMessages();

  void Write(Level level, std::string_view event, LogLine line = {});
  void Write(Level level, std::string_view event, std::string_view message);
  void Write(const CallReport& call, absl::FunctionRef<std::string()> peer);

  int64_t dropped_lines() const { return dropped_lines_; }

 private:
  void Send(const absl::LogEntry& entry) override;

  LoggedCalls calls_;
  bool takes_library_messages_ = false;
  Mutex writing_;
  std::atomic<int64_t> dropped_lines_ = 0;
};

}  // namespace tensorand::server
