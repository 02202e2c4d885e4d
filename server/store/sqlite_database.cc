#include "server/store/sqlite_database.h"

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/errors.h"
#include "server/store/storage.h"

namespace tensorand::server {

std::string_view SqliteDatabase::Row::operator[](int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<SqliteDatabase> SqliteDatabase::Open(const std::filesystem::path& path) {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &opened,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  SqliteDatabase database(opened);
  TENSORAND_RETURN_IF_ERROR(database.Check(code));
  if (sqlite3_db_readonly(opened, "main") == 1) {
    return FieldError(absl::StatusCode::kPermissionDenied, "state", "the file is read-only");
  }
  sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return database;
}

absl::Status SqliteDatabase::Lock() const {
  return Execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
}

void SqliteDatabase::FoldLogOnClose() const {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

void SqliteDatabase::DropCache() const { sqlite3_db_release_memory(connection_.get()); }

absl::Status SqliteDatabase::Execute(const std::string& sql) const {
  return Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

absl::StatusOr<SqliteDatabase::Statement> SqliteDatabase::Prepare(const char* sql) const {
  sqlite3_stmt* prepared = nullptr;
  TENSORAND_RETURN_IF_ERROR(
      Check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr)));
  return Statement(prepared);
}

absl::Status SqliteDatabase::Run(const Statement& statement,
                                 std::initializer_list<std::string_view> blobs,
                                 TakeRow take_row) const {
  const absl::Cleanup reset = [&] { sqlite3_reset(statement.get()); };
  int parameter = 0;
  for (const std::string_view blob : blobs) {
    const char* bytes = blob.empty() ? "" : blob.data();  // A null pointer would bind NULL.
    TENSORAND_RETURN_IF_ERROR(Check(
        sqlite3_bind_blob64(statement.get(), ++parameter, bytes, blob.size(), SQLITE_STATIC)));
  }
  int code = sqlite3_step(statement.get());
  while (code == SQLITE_ROW && take_row(Row(statement.get()))) code = sqlite3_step(statement.get());
  return Check(code);
}

absl::StatusOr<std::string> SqliteDatabase::Ask(const char* sql) const {
  TENSORAND_ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
  std::string answer;
  TENSORAND_RETURN_IF_ERROR(Run(statement, {}, [&](const Row& row) {
    answer = row[0];
    return false;
  }));
  return answer;
}

void SqliteDatabase::RollBackIfBegun() const {
  if (sqlite3_get_autocommit(connection_.get()) == 0) Execute("ROLLBACK").IgnoreError();
}

absl::Status SqliteDatabase::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE || code == SQLITE_ROW) return absl::OkStatus();
  const int cause = code == SQLITE_IOERR ? sqlite3_system_errno(connection_.get()) : 0;
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG) {
    return WithReason(
        "DISK_FULL", FieldError(absl::StatusCode::kResourceExhausted, "state", "the disk is full"));
  }
  if (code == SQLITE_BUSY) {
    return WithReason(kStoreInUse, FieldError(absl::StatusCode::kFailedPrecondition, "state",
                                              "the file is in use by another process"));
  }
  const char* message = sqlite3_errmsg(connection_.get());
  // The statements are constants and the file is writable, so the last two mean a damaged header
  // or schema.
  const int exact = sqlite3_extended_errcode(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_TOOBIG ||
      code == SQLITE_ERROR || exact == SQLITE_READONLY) {
    return StoreDamaged("the file is damaged: ", Quoted(message));
  }
  return FieldError(absl::StatusCode::kUnavailable, "state", message);
}

}  // namespace tensorand::server
