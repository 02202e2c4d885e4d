#include "server/store/sqlite_storage.h"

#include <sqlite3.h>

#include <cerrno>
#include <initializer_list>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr int kApplicationId = 0x54524E44;  // "TRND"

using Database = std::unique_ptr<sqlite3, decltype([](sqlite3* db) { sqlite3_close(db); })>;
using Statement =
    std::unique_ptr<sqlite3_stmt, decltype([](sqlite3_stmt* query) { sqlite3_finalize(query); })>;

std::string Column(sqlite3_stmt* row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, column));
  return {bytes, bytes + sqlite3_column_bytes(row, column)};
}

class SqliteStorage final : public Storage {
 public:
  absl::Status Open(const std::filesystem::path& path) {
    sqlite3* opened = nullptr;
    const int code =
        sqlite3_open_v2(path.c_str(), &opened,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    TENSORAND_RETURN_IF_ERROR(Check(code));
    if (sqlite3_db_readonly(opened, "main") == 1) {
      return absl::PermissionDeniedError("state: the file is read-only");
    }
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    TENSORAND_RETURN_IF_ERROR(Execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"));
    TENSORAND_RETURN_IF_ERROR(CheckOrCreateSchema());
    TENSORAND_RETURN_IF_ERROR(Execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768"));
    TENSORAND_ASSIGN_OR_RETURN(begin_, Prepare("BEGIN"));
    TENSORAND_ASSIGN_OR_RETURN(commit_, Prepare("COMMIT"));
    TENSORAND_ASSIGN_OR_RETURN(get_, Prepare("SELECT value FROM records WHERE key = ?"));
    TENSORAND_ASSIGN_OR_RETURN(
        scan_, Prepare("SELECT key, value FROM records WHERE key >= ? AND key < ? ORDER BY key"));
    TENSORAND_ASSIGN_OR_RETURN(
        put_, Prepare("INSERT INTO records VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2"));
    TENSORAND_ASSIGN_OR_RETURN(erase_, Prepare("DELETE FROM records WHERE key = ?"));
    return absl::OkStatus();
  }

  absl::Status Begin(std::span<const std::string_view> /*expected*/) override {
    return Run(begin_, {});
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    std::optional<std::string> value;
    TENSORAND_RETURN_IF_ERROR(Run(get_, {key}, [&](sqlite3_stmt* row) {
      value = Column(row, 0);
      return false;
    }));
    return value;
  }

  absl::StatusOr<std::vector<Entry>> Scan(std::string_view begin, std::string_view end,
                                          size_t limit) override {
    std::vector<Entry> found;
    TENSORAND_RETURN_IF_ERROR(Run(scan_, {begin, end}, [&](sqlite3_stmt* row) {
      if (found.size() < limit) found.push_back({Column(row, 0), Column(row, 1)});
      return found.size() < limit;
    }));
    return found;
  }

  absl::Status Commit(std::span<const Write> writes) override {
    const absl::Cleanup end_in_any_case = [this] { Rollback(); };
    // Closing folds the log into the file, but only a file that has been accepted and written.
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    for (const auto& [key, value] : writes) {
      TENSORAND_RETURN_IF_ERROR(value ? Run(put_, {key, *value}) : Run(erase_, {key}));
    }
    return Run(commit_, {});
  }

  void Rollback() override {
    if (sqlite3_get_autocommit(database_.get()) == 0) Execute("ROLLBACK").IgnoreError();
  }

 private:
  absl::Status Check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_DONE || code == SQLITE_ROW) return absl::OkStatus();
    const int cause = code == SQLITE_IOERR ? sqlite3_system_errno(database_.get()) : 0;
    if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG) {
      return absl::ResourceExhaustedError("state: the disk is full");
    }
    if (code == SQLITE_BUSY) {
      return absl::FailedPreconditionError("state: the file is in use by another process");
    }
    const char* message = sqlite3_errmsg(database_.get());
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      return FieldError(absl::StatusCode::kDataLoss, "state", "the file is damaged: ", message);
    }
    return FieldError(absl::StatusCode::kUnavailable, "state", message);
  }

  absl::Status Execute(const std::string& sql) const {
    return Check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  absl::StatusOr<Statement> Prepare(const char* sql) const {
    sqlite3_stmt* prepared = nullptr;
    TENSORAND_RETURN_IF_ERROR(
        Check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr)));
    return Statement(prepared);
  }

  static bool NoRows(sqlite3_stmt* /*row*/) { return false; }

  // `take_row` returns whether it wants another.
  absl::Status Run(const Statement& statement, std::initializer_list<std::string_view> blobs,
                   absl::FunctionRef<bool(sqlite3_stmt*)> take_row = NoRows) const {
    const absl::Cleanup reset = [&] { sqlite3_reset(statement.get()); };
    int parameter = 0;
    for (const std::string_view blob : blobs) {
      const char* bytes = blob.empty() ? "" : blob.data();  // A null pointer would bind NULL.
      TENSORAND_RETURN_IF_ERROR(Check(
          sqlite3_bind_blob64(statement.get(), ++parameter, bytes, blob.size(), SQLITE_STATIC)));
    }
    int code = sqlite3_step(statement.get());
    while (code == SQLITE_ROW && take_row(statement.get())) code = sqlite3_step(statement.get());
    return Check(code);
  }

  absl::StatusOr<std::string> Ask(const char* sql) const {
    TENSORAND_ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
    std::string answer;
    TENSORAND_RETURN_IF_ERROR(Run(statement, {}, [&](sqlite3_stmt* row) {
      answer = Column(row, 0);
      return false;
    }));
    return answer;
  }

  absl::Status CheckOrCreateSchema() const {
    TENSORAND_ASSIGN_OR_RETURN(const std::string owner, Ask("PRAGMA application_id"));
    TENSORAND_ASSIGN_OR_RETURN(const std::string tables, Ask("SELECT count(*) FROM sqlite_schema"));
    if (owner == "0" && tables == "0") {
      return Execute(absl::StrCat(
          "BEGIN; PRAGMA application_id = ", kApplicationId,
          "; PRAGMA user_version = ", kSchemaVersion,
          "; CREATE TABLE records (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
          " COMMIT"));
    }
    if (owner != absl::StrCat(kApplicationId)) {
      return absl::FailedPreconditionError("state: the file is another program's database");
    }
    TENSORAND_ASSIGN_OR_RETURN(const std::string version, Ask("PRAGMA user_version"));
    if (version != absl::StrCat(kSchemaVersion)) return UnknownSchema(version);
    if (!Prepare("SELECT key, value FROM records").ok()) {
      return absl::DataLossError("state: the file is damaged: its table is missing");
    }
    TENSORAND_ASSIGN_OR_RETURN(const std::string health, Ask("PRAGMA quick_check(1)"));
    if (health == "ok") return absl::OkStatus();
    return FieldError(absl::StatusCode::kDataLoss, "state",
                      "the file is damaged: ", Quoted(health));
  }

  Database database_;
  Statement begin_, commit_, get_, scan_, put_, erase_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Storage>> OpenSqliteStorage(const std::filesystem::path& path) {
  // An absolute path is never one of SQLite's special names, such as ":memory:".
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (!error) std::filesystem::create_directories(absolute.parent_path(), error);
  if (error) return InvalidField("state", "cannot create its folder: ", error.message());
  auto storage = std::make_unique<SqliteStorage>();
  TENSORAND_RETURN_IF_ERROR(storage->Open(absolute));
  return storage;
}

}  // namespace tensorand::server
