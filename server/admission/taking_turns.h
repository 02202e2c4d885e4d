#pragma once

#include <chrono>
#include <thread>

#include "kernels/base/errors.h"
#include "kernels/base/stop_token.h"
#include "server/generators/caller.h"

namespace tensorand::server {

// The caller's token, for work that this thread begins now and that waits for nothing. If the work
// turns out to be long, whatever it is, its checks have it take turns on the cores.
inline StopToken TakingTurns(const Caller& caller) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kLongestLightWork{1};
  return StopToken([&caller, worker = std::this_thread::get_id(),
                    heavy_from = Clock::now() + kLongestLightWork]() -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(caller.stop.Check());
    if (std::this_thread::get_id() != worker || Clock::now() < heavy_from) return absl::OkStatus();
    return caller.TakeCore();
  });
}

}  // namespace tensorand::server
