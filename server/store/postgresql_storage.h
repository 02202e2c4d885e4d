#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace tensorand::server {

// Any number of processes may share the database, and take turns within each partition. The tables
// are created if they are missing; ones that are damaged or newer are refused and left as they are.
// While the database is lost, calls fail with UNAVAILABLE, and the next connects again. If it comes
// back without this process's commits, it is shut to all. No error repeats the password.
absl::StatusOr<std::unique_ptr<Store>> OpenPostgresqlStore(const std::string& url);

// Removes damaged records, and runs `repair` while every replica is shut out. Returns its report.
absl::StatusOr<std::string> SalvagePostgresql(
    const std::string& url, absl::FunctionRef<absl::StatusOr<std::string>(Store&)> repair);

}  // namespace tensorand::server
