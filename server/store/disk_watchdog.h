#pragma once

#include <memory>
#include <string_view>

#include "absl/time/time.h"
#include "server/store/storage.h"

namespace tensorand::server {

inline constexpr std::string_view kDiskHung = "DISK_HUNG";  // an error's reason

// A call into a hung disk cannot be interrupted, so `storage` gets a thread of its own and callers
// wait for it for only `timeout`. Then they fail with UNAVAILABLE, and so do later ones, at once,
// until the disk answers. Destruction waits no longer. `storage` must have no use for Rollback.
std::unique_ptr<Storage> WithDiskWatchdog(std::unique_ptr<Storage> storage, absl::Duration timeout);

}  // namespace tensorand::server
