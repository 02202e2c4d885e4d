// A repair works in a folder beside the store, and servers refuse the store while that exists.
//
//   1. The new files are made in its subfolder. The old ones are only read, so this can start over.
//   2. The report appears in it, by one rename. From here on the new files are the store.
//   3. The old files move in, and the new ones out. A move that is done already is passed over.
//   4. The folder gets its final name.
#include "server/store/sqlite_salvage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/errors.h"
#include "server/store/seal.h"
#include "server/store/sqlite_database.h"
#include "server/store/sqlite_files.h"
#include "server/store/sqlite_rows.h"
#include "server/store/sqlite_storage.h"

namespace tensorand::server {
namespace {

namespace fs = std::filesystem;

absl::Status Failure(std::string_view action, const fs::path& path, const std::error_code& error) {
  return FieldError(absl::StatusCode::kUnavailable, "state", "cannot ", action, " ",
                    Quoted(path.filename().string()), ": ", error.message());
}

absl::StatusOr<bool> Exists(const fs::path& path) {
  std::error_code error;
  const bool exists = fs::exists(path, error);
  if (error) return Failure("look for", path, error);
  return exists;
}

absl::Status Move(const fs::path& from, const fs::path& to) {
  std::error_code error;
  if (fs::rename(from, to, error); error) return Failure("move", from, error);
  TENSORAND_RETURN_IF_ERROR(SyncFolderOf(to));
  return SyncFolderOf(from);
}

// Refuses a store that is in use, newer or another program's. Damage is no failure here. The
// connection, if there is a file, keeps servers out.
absl::StatusOr<std::optional<SqliteDatabase>> Seize(const SqlitePaths& paths) {
  if (!HasContents(paths.database) && !HasContents(paths.log) && !HasContents(paths.receipt)) {
    return FieldError(absl::StatusCode::kNotFound, "state", "there is no store to repair");
  }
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

absl::Status CopySoundRecords(const SqlitePaths& from, Storage& to) {
  constexpr size_t kRecordsInCommit = 4096;
  std::map<std::string, std::string> found;
  const auto write_found = [&] {
    std::vector<Write> writes;
    for (auto& [key, sealed] : std::exchange(found, {})) writes.push_back({key, std::move(sealed)});
    return to.Commit(std::move(writes));
  };
  const auto keep = [&](std::string_view key, std::string_view sealed) {
    if (key != kSqliteHeadKey && Unsealed(key, sealed).ok()) found[std::string(key)] = sealed;
    return found.size() == kRecordsInCommit ? write_found() : absl::OkStatus();
  };
  TENSORAND_ASSIGN_OR_RETURN(SqlitePages pages, SqlitePages::Open(from.database, from.log));
  TENSORAND_RETURN_IF_ERROR(ForEachSurvivingRow(pages, keep));
  return write_found();
}

class Salvage {
 public:
  using Repair = absl::FunctionRef<absl::StatusOr<std::string>(Store&)>;

  Salvage(SqlitePaths old, SqlitePaths repaired)
      : old_(std::move(old)),
        repaired_(std::move(repaired)),
        report_(old_.repair / (old_.database.filename().string() + "-report.txt")) {}

  absl::StatusOr<std::string> Run(Repair repair) const {
    TENSORAND_ASSIGN_OR_RETURN(const bool built, Exists(report_));
    if (!built) TENSORAND_RETURN_IF_ERROR(Build(repair));
    std::ifstream file(report_);
    const std::string report(std::istreambuf_iterator<char>(file), {});
    TENSORAND_RETURN_IF_ERROR(ExchangeFiles());
    TENSORAND_ASSIGN_OR_RETURN(const fs::path aside, SetFolderAside());
    return absl::StrCat(report, "the old files are in ", aside.string(), "\n");
  }

 private:
  absl::Status Build(Repair repair) const {
    TENSORAND_ASSIGN_OR_RETURN(const std::optional<SqliteDatabase> lock, Seize(old_));
    std::error_code error;
    fs::create_directory(old_.repair, error);
    if (!error) fs::remove_all(repaired_.database.parent_path(), error);
    if (error) return Failure("prepare", old_.repair, error);
    TENSORAND_RETURN_IF_ERROR(SyncFolderOf(old_.repair));

    std::string report;
    {
      TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<Storage> storage,
                                 OpenSqliteStorage(repaired_.database));
      TENSORAND_RETURN_IF_ERROR(CopySoundRecords(old_, *storage));
      Store store(std::move(storage));
      TENSORAND_ASSIGN_OR_RETURN(report, repair(store));
    }
    if (HasContents(repaired_.log)) {
      return FieldError(absl::StatusCode::kUnavailable, "state",
                        "cannot finish writing the repaired file; is the disk full?");
    }
    const fs::path draft = repaired_.database.parent_path() / report_.filename();
    TENSORAND_RETURN_IF_ERROR(WriteDurably(draft, report));
    return Move(draft, report_);
  }

  absl::Status ExchangeFiles() const {
    TENSORAND_RETURN_IF_ERROR(MoveIntoFolder(old_.log));
    for (const auto file : {&SqlitePaths::receipt, &SqlitePaths::database}) {
      TENSORAND_ASSIGN_OR_RETURN(const bool waiting, Exists(repaired_.*file));
      if (!waiting) continue;
      TENSORAND_RETURN_IF_ERROR(MoveIntoFolder(old_.*file));
      TENSORAND_RETURN_IF_ERROR(Move(repaired_.*file, old_.*file));
    }
    std::error_code only_untidy;
    fs::remove(repaired_.database.parent_path(), only_untidy);
    return absl::OkStatus();
  }

  absl::Status MoveIntoFolder(const fs::path& file) const {
    TENSORAND_ASSIGN_OR_RETURN(const bool exists, Exists(file));
    return exists ? Move(file, old_.repair / file.filename()) : absl::OkStatus();
  }

  absl::StatusOr<fs::path> SetFolderAside() const {
    for (int number = 1;; ++number) {
      fs::path aside = absl::StrCat(old_.database.string(), ".old-", number);
      TENSORAND_ASSIGN_OR_RETURN(const bool taken, Exists(aside));
      if (taken) continue;
      TENSORAND_RETURN_IF_ERROR(Move(old_.repair, aside));
      return aside;
    }
  }

  const SqlitePaths old_;
  const SqlitePaths repaired_;
  const fs::path report_;
};

}  // namespace

absl::StatusOr<std::string> SalvageSqlite(const fs::path& path, Salvage::Repair repair) {
  TENSORAND_ASSIGN_OR_RETURN(const SqlitePaths old, SqlitePaths::Of(path));
  // The names in the folder all start with the database's, so that none can be an old file's.
  const fs::path name = old.database.filename();
  TENSORAND_ASSIGN_OR_RETURN(const SqlitePaths repaired,
                             SqlitePaths::Of(old.repair / (name.string() + "-new") / name));
  // Two repairs take turns. The files cannot be their lock, since those move or are missing.
  const int folder = open(old.database.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const absl::Cleanup unlock = [&] { close(folder); };
  flock(folder, LOCK_EX);
  return Salvage(old, repaired).Run(repair);
}

}  // namespace tensorand::server
