#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace tensorand::server {

inline constexpr std::string_view kStoreInUse = "STORE_IN_USE";  // an error's reason

// A connection to an SQLite file, with its errors as statuses.
class SqliteDatabase {
 public:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Finalize>;

  // Good until the function that is given it returns.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::string_view operator[](int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Returns whether it wants another.
  using TakeRow = absl::FunctionRef<bool(const Row&)>;

  // Creates the file if it is missing. Closing leaves it as it is, unless FoldLogOnClose is called.
  static absl::StatusOr<SqliteDatabase> Open(const std::filesystem::path& path);

  // Keeps every other process out until the connection closes.
  absl::Status Lock() const;
  void FoldLogOnClose() const;
  void DropCache() const;

  absl::Status Execute(const std::string& sql) const;
  absl::StatusOr<Statement> Prepare(const char* sql) const;
  absl::Status Run(const Statement& statement, std::initializer_list<std::string_view> blobs,
                   TakeRow take_row = NoRows) const;
  // The first value of the answer.
  absl::StatusOr<std::string> Ask(const char* sql) const;
  void RollBackIfBegun() const;

 private:
  explicit SqliteDatabase(sqlite3* connection) : connection_(connection, sqlite3_close) {}

  static bool NoRows(const Row& /*row*/) { return false; }
  absl::Status Check(int code) const;

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_;
};

}  // namespace tensorand::server
