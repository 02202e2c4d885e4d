#pragma once

#include <functional>
#include <utility>

#include "absl/status/status.h"

namespace tensorand {

// Lets long work learn that nobody wants it any more. The default token never stops.
class StopToken {
 public:
  StopToken() = default;
  // `check` is called from several threads, and returns an error once the work should stop.
  explicit StopToken(std::function<absl::Status()> check) : check_(std::move(check)) {}

  absl::Status Check() const { return check_ ? check_() : absl::OkStatus(); }

 private:
  std::function<absl::Status()> check_;
};

}  // namespace tensorand
