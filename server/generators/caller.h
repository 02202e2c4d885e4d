#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kernels/base/stop_token.h"
#include "server/admission/core_queue.h"

namespace tensorand::server {

// Who asks, in which namespace, and under which request id. All of it is already checked.
struct Caller {
  // Heavy work goes between these two, and nothing else that waits may.
  absl::Status TakeCore() const { return turn == nullptr ? absl::OkStatus() : turn->Take(); }
  void LeaveCore() const {
    if (turn != nullptr) turn->Leave();
  }

  // Whether a change of state that came after the revision `then` may have been the caller's own.
  bool MayHaveChangedSince(int64_t then) const { return !revision || *revision > then; }

  std::string owner;
  std::string space;
  std::string request_id;  // may be empty
  absl::Duration request_id_ttl;
  StopToken stop;
  Party party;
  CoreTurn* turn = nullptr;
  std::optional<int64_t> revision;  // of its own last change of a state, if it says
};

}  // namespace tensorand::server
