#pragma once

#include <cstdint>

#include "kernels/dispatch/registry.h"
#include "server/generators/records.pb.h"

namespace tensorand::server {

enum class Skip : uint8_t {
  kMoved,
  // Any position that it has left may have been handed out. It is now at its stream's end, where
  // draws are refused until it is seeded or set.
  kUsedUp,
  // This release does not know how its stream moves. It now has a seed from entropy.
  kReseeded,
};

// Takes a state that may be out of date to where it repeats no draw. Works on any state, since one
// client's must not stop the repair of everyone's.
Skip SkipAhead(const Registry& registry, StateRecord& record);

}  // namespace tensorand::server
