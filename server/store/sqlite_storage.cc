#include "server/store/sqlite_storage.h"

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "server/store/seal.h"
#include "server/store/sqlite_files.h"

namespace tensorand::server {
namespace {

using Row = SqliteDatabase::Row;
using Statement = SqliteDatabase::Statement;
using Change = WatchedFile::Change;

constexpr int kApplicationId = 0x54524E44;            // "TRND"
constexpr std::string_view kNotOurs = "NOT_A_STORE";  // an error's reason

// Written with every commit.
struct Head {
  Receipt receipt;
  // Of TermOf each other record. It shows one that is missing, or sound but out of date.
  uint64_t sum = 0;
  // The file was whole without its log, so a copy of it needs no receipt.
  bool closed = false;
};

uint64_t TermOf(std::string_view sealed) { return (uint64_t{1} << 32) + SealOf(sealed); }

std::string Encode(const Head& head) {
  return Sealed(kSqliteHeadKey, absl::StrCat(head.receipt.store_id, " ", head.receipt.commits, " ",
                                             head.sum, " ", head.closed ? 1 : 0));
}

Head Decode(std::string_view text) {
  Head head;
  std::istringstream(std::string(text)) >> head.receipt.store_id >> head.receipt.commits >>
      head.sum >> head.closed;
  return head;
}

absl::Status CheckAgainst(const std::optional<Receipt>& receipt, const std::optional<Head>& head) {
  if (!receipt) {
    if (!head || head->closed) return absl::OkStatus();
    return StoreDamaged("its -receipt file is missing, so a loss of changes cannot be ruled out");
  }
  if (!head || head->receipt.store_id != receipt->store_id) {
    return StoreDamaged("the file is not the one that its -receipt file was written for");
  }
  if (head->receipt.commits >= receipt->commits) return absl::OkStatus();
  return StoreDamaged("it has lost the last ", receipt->commits - head->receipt.commits, " of its ",
                      receipt->commits, " commits: the file or its -wal file is damaged, cut, ",
                      "missing or an older copy");
}

class SqliteStorage final : public Storage {
 public:
  SqliteStorage(SqlitePaths paths, SqliteDatabase database)
      : paths_(std::move(paths)), database_(std::move(database)), receipt_(paths_.receipt) {}
  SqliteStorage(const SqliteStorage&) = delete;
  SqliteStorage& operator=(const SqliteStorage&) = delete;

  ~SqliteStorage() override {
    if (!file_ || !CheckFiles().ok()) return;
    if (!head_.closed && !Apply({}, {head_.receipt, head_.sum, /*closed=*/true}).ok()) return;
    database_.FoldLogOnClose();
  }

  absl::Status Open() {
    TENSORAND_RETURN_IF_ERROR(database_.Lock());
    TENSORAND_ASSIGN_OR_RETURN(const std::optional<Receipt> receipt, ReadReceipt(paths_.receipt));
    const absl::StatusOr<int> version = SchemaVersionOf(database_);
    if (receipt && (version.ok() ? *version == 0 : DetailOf(version.status()).reason == kNotOurs)) {
      return StoreDamaged("the file is damaged, or is not the one that its -receipt file was ",
                          "written for");
    }
    TENSORAND_RETURN_IF_ERROR(version.status());
    if (*version == 0) TENSORAND_RETURN_IF_ERROR(CreateTable());
    TENSORAND_RETURN_IF_ERROR(PrepareStatements());
    uint64_t sum = 0;
    TENSORAND_ASSIGN_OR_RETURN(const std::optional<Head> head, Audit(sum));
    if (head.has_value() != (*version == kSchemaVersion)) {
      return StoreDamaged("the file is damaged: its count of commits is missing");
    }
    TENSORAND_RETURN_IF_ERROR(CheckAgainst(receipt, head));

    TENSORAND_RETURN_IF_ERROR(database_.Execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768"));
    head_ = head.value_or(Head{{.store_id = SystemEntropy()}, sum, /*closed=*/true});
    if (!head) TENSORAND_RETURN_IF_ERROR(Upgrade());
    TENSORAND_RETURN_IF_ERROR(receipt_.Restore(head_.receipt));
    file_.emplace(paths_.database);
    log_.emplace(paths_.log);
    return absl::OkStatus();
  }

  // Nobody else can write, so reads need no transaction of SQLite's.
  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    TENSORAND_RETURN_IF_ERROR(CheckFiles());
    TENSORAND_RETURN_IF_ERROR(receipt_.Restore(head_.receipt));
    return BeginAlone(*this, std::move(request));
  }

  absl::StatusOr<Values> Get(Keys keys) override {
    Values values(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      TENSORAND_RETURN_IF_ERROR(database_.Run(get_, {keys[i]}, [&](const Row& row) {
        values[i] = row[0];
        return false;
      }));
    }
    return values;
  }

  absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                          size_t limit) override {
    std::vector<Entry> found;
    TENSORAND_RETURN_IF_ERROR(database_.Run(scan_, {begin, end}, [&](const Row& row) {
      if (found.size() < limit) found.push_back({std::string(row[0]), std::string(row[1])});
      return found.size() < limit;
    }));
    return found;
  }

  absl::Status Commit(std::vector<Write> writes) override {
    const absl::Cleanup accept_own_writes = [this] {
      file_->Accept();
      log_->Accept();
    };
    if (!marked_open_) {
      // The mark must be in the file itself, in case the log and the receipt are lost together.
      TENSORAND_RETURN_IF_ERROR(Apply({}, {head_.receipt, head_.sum}));
      TENSORAND_RETURN_IF_ERROR(database_.Execute("PRAGMA wal_checkpoint(RESTART)"));
      marked_open_ = true;
    }
    const Receipt next{head_.receipt.store_id, head_.receipt.commits + 1};
    TENSORAND_RETURN_IF_ERROR(Apply(writes, {next, head_.sum}));
    return receipt_.Write(next);
  }

 private:
  // As version 1 has it; Upgrade does the rest.
  absl::Status CreateTable() const {
    return database_.Execute(
        absl::StrCat("BEGIN; PRAGMA application_id = ", kApplicationId, "; PRAGMA user_version = 1",
                     "; CREATE TABLE records (key BLOB PRIMARY KEY, value BLOB NOT NULL)",
                     " WITHOUT ROWID; COMMIT"));
  }

  absl::Status Upgrade() {
    TENSORAND_RETURN_IF_ERROR(
        database_.Execute(absl::StrCat("BEGIN; PRAGMA user_version = ", kSchemaVersion)));
    TENSORAND_RETURN_IF_ERROR(database_.Run(put_, {kSqliteHeadKey, Encode(head_)}));
    return database_.Run(commit_, {});
  }

  absl::Status PrepareStatements() {
    for (const auto& [statement, sql] : {
             std::pair{&begin_, "BEGIN"},
             {&commit_, "COMMIT"},
             {&get_, "SELECT value FROM records WHERE key = ?"},
             {&scan_, "SELECT key, value FROM records WHERE key >= ? AND key < ? ORDER BY key"},
             {&put_, "INSERT INTO records VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2"},
             {&erase_, "DELETE FROM records WHERE key = ?"},
         }) {
      TENSORAND_ASSIGN_OR_RETURN(*statement, database_.Prepare(sql));
    }
    return absl::OkStatus();
  }

  // Checks every page and record, and works out their `sum`. A file of version 1 has no head.
  absl::StatusOr<std::optional<Head>> Audit(uint64_t& sum) const {
    TENSORAND_ASSIGN_OR_RETURN(const std::string health, database_.Ask("PRAGMA quick_check(1)"));
    if (health != "ok") return StoreDamaged("the file is damaged: ", Quoted(health));
    std::optional<Head> head;
    std::optional<std::string> previous_key;
    absl::Status damage;
    TENSORAND_RETURN_IF_ERROR(database_.Run(scan_, {"", kPastAllKeys}, [&](const Row& row) {
      const absl::StatusOr<std::string_view> value = Unsealed(row[0], row[1]);
      if (!value.ok()) {
        damage = value.status();
      } else if (previous_key >= row[0]) {
        damage = StoreDamaged("the file is damaged: its records are out of order");
      } else if (row[0] == kSqliteHeadKey) {
        head = Decode(*value);
      } else {
        sum += TermOf(row[1]);
      }
      previous_key = row[0];
      return damage.ok();
    }));
    TENSORAND_RETURN_IF_ERROR(damage);
    if (!head || head->sum == sum) return head;
    return StoreDamaged("the file is damaged: some of its records are missing or out of date");
  }

  // An open file takes writes even after it has been deleted.
  absl::Status CheckFiles() {
    TENSORAND_RETURN_IF_ERROR(loss_);
    const Change of_file = file_->Look();
    for (const auto& [change, name] :
         {std::pair{of_file, "the file"}, {log_->Look(), "its -wal file"}}) {
      if (change == Change::kGone) return loss_ = StoreDamaged(name, " was deleted or replaced");
      if (change == Change::kCut) return loss_ = StoreDamaged(name, " was cut short");
    }
    if (of_file == Change::kNone) return absl::OkStatus();

    // Somebody has touched the file, or copied another over it.
    file_->Accept();
    database_.DropCache();
    uint64_t sum = 0;
    const absl::StatusOr<std::optional<Head>> head = Audit(sum);
    return loss_ = head.ok() ? CheckAgainst(head_.receipt, *head) : head.status();
  }

  // Commits `writes`, and `next` with its sum brought up to date.
  absl::Status Apply(const std::vector<Write>& writes, Head next) {
    const absl::Cleanup end_in_any_case = [this] { database_.RollBackIfBegun(); };
    TENSORAND_RETURN_IF_ERROR(database_.Run(begin_, {}));
    for (const auto& [key, value] : writes) {
      TENSORAND_RETURN_IF_ERROR(database_.Run(get_, {key}, [&](const Row& before) {
        next.sum -= TermOf(before[0]);
        return false;
      }));
      if (value) next.sum += TermOf(*value);
      TENSORAND_RETURN_IF_ERROR(value ? database_.Run(put_, {key, *value})
                                      : database_.Run(erase_, {key}));
    }
    TENSORAND_RETURN_IF_ERROR(database_.Run(put_, {kSqliteHeadKey, Encode(next)}));
    TENSORAND_RETURN_IF_ERROR(database_.Run(commit_, {}));
    head_ = next;
    return absl::OkStatus();
  }

  const SqlitePaths paths_;
  const SqliteDatabase database_;
  Statement begin_, commit_, get_, scan_, put_, erase_;
  Head head_;
  ReceiptWriter receipt_;
  std::optional<WatchedFile> file_, log_;  // once the file has been accepted
  bool marked_open_ = false;
  absl::Status loss_;
};

}  // namespace

absl::StatusOr<int> SchemaVersionOf(const SqliteDatabase& database) {
  TENSORAND_ASSIGN_OR_RETURN(const std::string owner, database.Ask("PRAGMA application_id"));
  TENSORAND_ASSIGN_OR_RETURN(const std::string tables,
                             database.Ask("SELECT count(*) FROM sqlite_schema"));
  if (owner == "0" && tables == "0") return 0;
  if (owner != absl::StrCat(kApplicationId)) {
    return WithReason(kNotOurs, FieldError(absl::StatusCode::kFailedPrecondition, "state",
                                           "the file is another program's database"));
  }
  TENSORAND_ASSIGN_OR_RETURN(const std::string version, database.Ask("PRAGMA user_version"));
  for (int known = 1; known <= kSchemaVersion; ++known) {
    if (version == absl::StrCat(known)) return known;
  }
  return UnknownSchema(version);
}

absl::StatusOr<std::unique_ptr<Storage>> OpenSqliteStorage(const std::filesystem::path& path) {
  TENSORAND_ASSIGN_OR_RETURN(SqlitePaths paths, SqlitePaths::Of(path));
  if (std::error_code unreadable; std::filesystem::is_directory(paths.repair, unreadable)) {
    return StoreDamaged("a repair is running, or did not finish: its folder is ",
                        Quoted(paths.repair.filename().string()));
  }
  // SQLite would take it for a new database, and delete the log.
  if ((HasContents(paths.receipt) || HasContents(paths.log)) && !HasContents(paths.database)) {
    return StoreDamaged(
        "the file is missing or empty, though its -receipt or -wal file shows that ",
        "it was in use (delete those too, to start empty)");
  }
  std::error_code error;
  std::filesystem::create_directories(paths.database.parent_path(), error);
  if (error) return InvalidField("state", "cannot create its folder: ", error.message());
  TENSORAND_ASSIGN_OR_RETURN(SqliteDatabase database, SqliteDatabase::Open(paths.database));
  auto storage = std::make_unique<SqliteStorage>(std::move(paths), std::move(database));
  TENSORAND_RETURN_IF_ERROR(storage->Open());
  return storage;
}

}  // namespace tensorand::server
