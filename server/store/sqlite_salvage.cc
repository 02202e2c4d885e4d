#include "server/store/sqlite_salvage.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "kernels/base/errors.h"
#include "server/store/seal.h"
#include "server/store/sqlite_database.h"
#include "server/store/sqlite_files.h"
#include "server/store/sqlite_storage.h"

namespace tensorand::server {
namespace {

namespace fs = std::filesystem;

// Nothing if there is nothing to read. Damage is no failure here.
absl::StatusOr<std::optional<SqliteDatabase>> OpenDamaged(const SqlitePaths& paths) {
  const absl::StatusOr<std::optional<Receipt>> receipt = ReadReceipt(paths.receipt);
  if (!receipt.ok() && !absl::IsDataLoss(receipt.status())) return receipt.status();
  if (!HasContents(paths.database)) return std::nullopt;
  TENSORAND_ASSIGN_OR_RETURN(SqliteDatabase database, SqliteDatabase::Open(paths.database));
  // This lets SQLite read a file that is shorter than its header says.
  database.Execute("PRAGMA writable_schema = ON").IgnoreError();
  if (const absl::Status locked = database.Lock(); DetailOf(locked).reason == kStoreInUse) {
    return locked;
  }
  const absl::Status version = SchemaVersionOf(database).status();
  if (absl::IsFailedPrecondition(version) && !HasContents(paths.receipt)) return version;
  return database;
}

// A damaged page ends a scan, so each range of keys is read from both of its ends.
absl::Status CopySoundRecords(const SqliteDatabase& from, Storage& to) {
  constexpr size_t kRecordsInCommit = 4096;
  const auto upwards =
      from.Prepare("SELECT key, value FROM records WHERE key >= ? AND key < ? ORDER BY key");
  const auto downwards =
      from.Prepare("SELECT key, value FROM records WHERE key >= ? AND key < ? ORDER BY key DESC");
  if (!upwards.ok() || !downwards.ok()) return absl::OkStatus();

  std::map<std::string, std::string> found;
  absl::Status written;
  const auto write_found = [&] {
    std::vector<Write> writes;
    for (auto& [key, sealed] : std::exchange(found, {})) writes.push_back({key, std::move(sealed)});
    written.Update(to.Commit(std::move(writes)));
  };
  const auto keep = [&](const SqliteDatabase::Row& row) {
    if (row[0] != kSqliteHeadKey && Unsealed(row[0], row[1]).ok()) found.emplace(row[0], row[1]);
    if (found.size() == kRecordsInCommit) write_found();
    return written.ok();
  };
  for (int first_byte = 0; first_byte <= 0xFF; ++first_byte) {
    const std::string begin(1, static_cast<char>(first_byte));
    const std::string end = begin == kFirstOwnKey ? std::string(kPastAllKeys) : PastPrefix(begin);
    from.Run(*upwards, {begin, end}, keep).IgnoreError();
    from.Run(*downwards, {begin, end}, keep).IgnoreError();
  }
  write_found();
  return written;
}

absl::Status Failure(std::string_view action, const std::error_code& error) {
  return FieldError(absl::StatusCode::kUnavailable, "state", "cannot ", action, ": ",
                    error.message());
}

// The new receipt goes first. It fits no old file, so a crash on the way leaves a refused store.
absl::StatusOr<fs::path> Replace(const SqlitePaths& old, const SqlitePaths& repaired) {
  std::error_code error;
  fs::path aside;
  for (int number = 1; aside.empty() && !error; ++number) {
    const fs::path folder = absl::StrCat(old.database.string(), ".old-", number);
    if (fs::create_directory(folder, error)) aside = folder;
  }
  if (!error && HasContents(old.receipt)) {
    fs::copy_file(old.receipt, aside / old.receipt.filename(), error);
  }
  if (!error) fs::rename(repaired.receipt, old.receipt, error);
  if (error) return Failure("replace the receipt", error);
  TENSORAND_RETURN_IF_ERROR(SyncFolderOf(old.receipt));
  for (const fs::path& file : {old.log, old.database}) {
    if (!error && fs::exists(file, error)) fs::rename(file, aside / file.filename(), error);
  }
  if (!error) fs::rename(repaired.database, old.database, error);
  if (error) return Failure("replace the file", error);
  TENSORAND_RETURN_IF_ERROR(SyncFolderOf(old.database));
  return aside;
}

}  // namespace

absl::StatusOr<fs::path> SalvageSqlite(const fs::path& path,
                                       absl::FunctionRef<absl::Status(Store&)> repair) {
  TENSORAND_ASSIGN_OR_RETURN(const SqlitePaths old, SqlitePaths::Of(path));
  if (!HasContents(old.database) && !HasContents(old.log) && !HasContents(old.receipt)) {
    return FieldError(absl::StatusCode::kNotFound, "state", "there is no store to repair");
  }
  TENSORAND_ASSIGN_OR_RETURN(const std::optional<SqliteDatabase> damaged, OpenDamaged(old));
  TENSORAND_ASSIGN_OR_RETURN(const SqlitePaths repaired,
                             SqlitePaths::Of(old.database.string() + ".repairing"));
  std::error_code error;
  for (const fs::path& leftover : {repaired.database, repaired.log, repaired.receipt}) {
    if (fs::remove(leftover, error); error) return Failure("remove an unfinished repair", error);
  }
  {
    TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<Storage> storage,
                               OpenSqliteStorage(repaired.database));
    if (damaged) TENSORAND_RETURN_IF_ERROR(CopySoundRecords(*damaged, *storage));
    Store store(std::move(storage));
    TENSORAND_RETURN_IF_ERROR(repair(store));
  }
  if (HasContents(repaired.log)) {
    return FieldError(absl::StatusCode::kUnavailable, "state",
                      "cannot finish writing the repaired file; is the disk full?");
  }
  return Replace(old, repaired);
}

}  // namespace tensorand::server
