#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/store/sqlite_database.h"
#include "server/store/storage.h"

namespace tensorand::server {

// The record that counts a file's commits and sums its other records.
inline constexpr std::string_view kSqliteHeadKey = "\377head";

// Creates the file and its folder if they are missing, and keeps other processes out of it. Reads
// every record. A file that is damaged, newer, not Tensorand's, behind its receipt or under repair
// is refused and left as it is. If it is removed or cut later, every call fails with DATA_LOSS.
absl::StatusOr<std::unique_ptr<Storage>> OpenSqliteStorage(const std::filesystem::path& path);

// 0 for a database with nothing in it. Another program's, or a newer one, is FAILED_PRECONDITION.
absl::StatusOr<int> SchemaVersionOf(const SqliteDatabase& database);

}  // namespace tensorand::server
