#pragma once

#include <filesystem>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace tensorand::server {

// Copies every sound record into a new file, runs `repair` on that, and puts it in the place of the
// old files. Returns `repair`'s report, and a line that says where they were moved to.
absl::StatusOr<std::string> SalvageSqlite(
    const std::filesystem::path& path,
    absl::FunctionRef<absl::StatusOr<std::string>(Store&)> repair);

}  // namespace tensorand::server
