#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/store/sqlite_pages.h"

namespace tensorand::server {

// Visits what look like the rows of the store's table, on every page that is in use, whether or not
// the pages that lead to it are sound. The caller must check each row. If damage has left a key
// with several, the most credible comes last.
absl::Status ForEachSurvivingRow(
    SqlitePages& pages,
    absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)> visit);

}  // namespace tensorand::server
