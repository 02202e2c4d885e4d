#pragma once

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace tensorand::server {

// Copies every sound record that can be reached into a new file, runs `repair` on that, and puts it
// in the place of the old files. Returns the folder that they were moved to.
absl::StatusOr<std::filesystem::path> SalvageSqlite(const std::filesystem::path& path,
                                                    absl::FunctionRef<absl::Status(Store&)> repair);

}  // namespace tensorand::server
