#include "server/observe/log.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "absl/log/log_entry.h"
#include "absl/log/log_sink_registry.h"
#include "absl/time/clock.h"
#include "proto/json.h"
#include "proto/translate.h"

namespace tensorand::server {
namespace {

constexpr size_t kLongestName = 255;
constexpr size_t kLongestMessage = 1000;

// A client's mistakes and an overload are not the server's errors.
Log::Level LevelOf(const absl::Status& status) {
  if (status.ok() || absl::IsCancelled(status)) return Log::Level::kInfo;
  const bool broken = absl::IsInternal(status) || absl::IsDataLoss(status) ||
                      absl::IsUnavailable(status) || absl::IsUnknown(status);
  return broken ? Log::Level::kError : Log::Level::kWarning;
}

}  // namespace

Log::~Log() {
  if (takes_library_messages_) absl::RemoveLogSink(this);
}

void Log::TakeLibraryMessages() {
  absl::AddLogSink(this);
  takes_library_messages_ = true;
}

void Log::Write(Level level, std::string_view event, LogLine line) {
  constexpr std::array kLevels = {"info", "warning", "error"};
  line.set_time(absl::FormatTime("%Y-%m-%d%ET%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()));
  line.set_level(kLevels[static_cast<size_t>(level)]);
  line.set_event(event);
  const std::string text = ToJson(line, JsonStyle::kOneLine);

  const MutexLock lock(writing_);
  pollfd out{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&out, 1, /*timeout=*/0) != 1 ||
      write(STDERR_FILENO, text.data(), text.size()) != std::ssize(text)) {
    ++dropped_lines_;
  }
}

void Log::Write(Level level, std::string_view event, std::string_view message) {
  LogLine line;
  line.set_message(message.substr(0, kLongestMessage));
  Write(level, event, std::move(line));
}

void Log::Write(const CallReport& call, absl::FunctionRef<std::string()> peer) {
  if (calls_ == LoggedCalls::kNone || (calls_ == LoggedCalls::kFailed && call.status.ok())) return;
  LogLine line;
  line.set_method(call.method);
  line.set_code(absl::StatusCodeToString(call.status.code()));
  line.set_seconds(absl::ToDoubleSeconds(absl::Trunc(call.time, absl::Microseconds(1))));
  line.set_namespace_(call.space.substr(0, kLongestName));
  line.set_request_id(call.request_id.substr(0, kLongestName));
  line.set_token_name(call.token_name.substr(0, kLongestName));
  line.set_peer(peer());
  line.set_message(call.status.message().substr(0, kLongestMessage));
  if (call.recipes.size() == 1) ToProto(call.recipes.front(), *line.mutable_recipe());
  Write(LevelOf(call.status), "call", line);
  if (call.recipes.size() < 2) return;
  LogLine draw;
  draw.set_namespace_(line.namespace_());
  draw.set_request_id(line.request_id());
  for (const Recipe& recipe : call.recipes) {
    draw.clear_recipe();
    ToProto(recipe, *draw.mutable_recipe());
    Write(Level::kInfo, "draw", draw);
  }
}

void Log::Send(const absl::LogEntry& entry) {
  const absl::LogSeverity severity = entry.log_severity();
  if (severity < absl::LogSeverity::kWarning) return;
  Write(severity == absl::LogSeverity::kWarning ? Level::kWarning : Level::kError, "notice",
        entry.text_message());
}

}  // namespace tensorand::server
