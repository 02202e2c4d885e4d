// The files of an SQLite store, apart from what is in the database.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tensorand::server {

struct SqlitePaths {
  // Follows links as SQLite does. An absolute path is never a special name, such as ":memory:".
  static absl::StatusOr<SqlitePaths> Of(const std::filesystem::path& database);

  std::filesystem::path database;
  std::filesystem::path log;
  std::filesystem::path receipt;
  std::filesystem::path repair;  // a folder, which exists until a repair has finished
};

// False also if it is missing.
bool HasContents(const std::filesystem::path& path);

// Makes `text` the whole of a file, in a way that survives a power cut.
absl::Status WriteDurably(const std::filesystem::path& path, std::string_view text);

// Makes the names in the folder of `path` survive a power cut.
absl::Status SyncFolderOf(const std::filesystem::path& path);

// Notices what others do to a file that this process has open, and only ever lengthens.
class WatchedFile {
 public:
  enum class Change : uint8_t { kNone, kWritten, kCut, kGone };

  explicit WatchedFile(std::filesystem::path path) : path_(std::move(path)) { Accept(); }

  Change Look() const;
  // Takes the writes so far for this process's own.
  void Accept();

 private:
  std::filesystem::path path_;
  std::optional<struct stat> known_;
};

// How many commits of which store have been acknowledged. SQLite takes a damaged log for one that
// a crash cut short, and drops the rest without a word; a count that is kept apart shows the loss.
struct Receipt {
  uint64_t store_id = 0;
  uint64_t commits = 0;

  bool operator==(const Receipt&) const = default;
};

// Nothing if the file is missing or empty.
absl::StatusOr<std::optional<Receipt>> ReadReceipt(const std::filesystem::path& path);

// Keeps a receipt's file up to date. A write outlives the process at once, and a power cut within
// about a second: a second sync for each commit would double its time.
class ReceiptWriter {
 public:
  explicit ReceiptWriter(std::filesystem::path path) : path_(std::move(path)) {}
  ReceiptWriter(const ReceiptWriter&) = delete;
  ReceiptWriter& operator=(const ReceiptWriter&) = delete;
  ~ReceiptWriter();

  // Does nothing if there is nothing to write or to sync.
  absl::Status Write(const Receipt& receipt);
  // The same, and makes the file again if it has been removed or cut.
  absl::Status Restore(const Receipt& receipt);

 private:
  absl::Status Overwrite(const Receipt& receipt);
  absl::Status Sync();

  std::filesystem::path path_;
  int file_ = -1;
  std::optional<WatchedFile> watched_;
  std::optional<Receipt> written_;
  bool synced_ = true;
  std::chrono::steady_clock::time_point next_sync_;
};

}  // namespace tensorand::server
