#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/store/store.h"

namespace tensorand::server {

inline constexpr absl::Duration kUsualDiskTimeout = absl::Seconds(8);

// `location` is "memory", a postgresql:// URL, or the path of an SQLite file. Every record is read
// once, and a store that shows any damage or loss is refused.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::string& location,
                                                 absl::Duration disk_timeout = kUsualDiskTimeout);

// Keeps what is sound of the store at `location`, and runs `repair` on it while no server can use
// it. Servers refuse it from then until a repair has finished; one that was cut short anywhere is
// finished by calling this again. Returns `repair`'s report, and where any old files are now.
absl::StatusOr<std::string> SalvageStore(
    const std::string& location, absl::FunctionRef<absl::StatusOr<std::string>(Store&)> repair);

}  // namespace tensorand::server
