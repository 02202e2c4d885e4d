#include "server/store/sqlite_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "kernels/base/errors.h"
#include "server/store/seal.h"
#include "server/store/storage.h"

namespace tensorand::server {
namespace {

constexpr std::string_view kReceiptKey = "receipt";
constexpr size_t kLongestReceipt = 512;  // A disk writes so much whole or not at all.

absl::Status Failure(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  return FieldError(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
                    "state", "cannot ", action, " ", Quoted(path.filename().string()), ": ",
                    std::generic_category().message(cause));
}

std::optional<struct stat> StatusOf(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

absl::StatusOr<SqlitePaths> SqlitePaths::Of(const std::filesystem::path& database) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(database, error);
  // A link whose target is missing must lead to the same receipt as it will once that is made.
  for (int links = 0; links < 40 && !error; ++links) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  if (error) return InvalidField("state", "cannot find its folder: ", error.message());
  return SqlitePaths{path, path.string() + "-wal", path.string() + "-receipt",
                     path.string() + ".repair"};
}

bool HasContents(const std::filesystem::path& path) {
  const std::optional<struct stat> status = StatusOf(path);
  return status && status->st_size > 0;
}

absl::Status WriteDurably(const std::filesystem::path& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
  if (file < 0) return Failure("create", path);
  const absl::Cleanup close_file = [&] { close(file); };
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0) return Failure("write", path);
    text.remove_prefix(written);
  }
  return fsync(file) == 0 ? absl::OkStatus() : Failure("sync", path);
}

absl::Status SyncFolderOf(const std::filesystem::path& path) {
  const int folder = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return Failure("open the folder of", path);
  const absl::Cleanup close_folder = [&] { close(folder); };
  // Some file systems have no way to sync a folder.
  if (fsync(folder) != 0 && errno != EINVAL) return Failure("sync the folder of", path);
  return absl::OkStatus();
}

WatchedFile::Change WatchedFile::Look() const {
  if (!known_) return Change::kNone;
  const std::optional<struct stat> now = StatusOf(path_);
  if (!now || !IsSameFile(*now, *known_)) return Change::kGone;
  if (now->st_size < known_->st_size) return Change::kCut;
  const bool written = now->st_mtim.tv_sec != known_->st_mtim.tv_sec ||
                       now->st_mtim.tv_nsec != known_->st_mtim.tv_nsec;
  return written ? Change::kWritten : Change::kNone;
}

void WatchedFile::Accept() {
  const std::optional<struct stat> now = StatusOf(path_);
  if (!known_ || (now && IsSameFile(*now, *known_) && now->st_size >= known_->st_size))
    known_ = now;
}

absl::StatusOr<std::optional<Receipt>> ReadReceipt(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0 && errno == ENOENT) return std::nullopt;
  if (file < 0) return Failure("open", path);
  const absl::Cleanup close_file = [&] { close(file); };
  std::string sealed(kLongestReceipt, '\0');
  const ssize_t size = read(file, sealed.data(), sealed.size());
  if (size < 0) return Failure("read", path);
  if (size == 0) return std::nullopt;
  sealed.resize(size);
  const absl::StatusOr<std::string_view> text = Unsealed(kReceiptKey, sealed);
  if (!text.ok()) return StoreDamaged("its -receipt file is damaged");
  int version = 0;
  Receipt receipt;
  std::istringstream(std::string(*text)) >> version >> receipt.store_id >> receipt.commits;
  if (version != kSchemaVersion) return UnknownSchema(absl::StrCat(version));
  return receipt;
}

ReceiptWriter::~ReceiptWriter() {
  if (file_ < 0) return;
  if (!synced_) Sync().IgnoreError();
  close(file_);
}

absl::Status ReceiptWriter::Write(const Receipt& receipt) {
  if (written_ != receipt) TENSORAND_RETURN_IF_ERROR(Overwrite(receipt));
  return synced_ || std::chrono::steady_clock::now() < next_sync_ ? absl::OkStatus() : Sync();
}

absl::Status ReceiptWriter::Restore(const Receipt& receipt) {
  if (watched_ && watched_->Look() <= WatchedFile::Change::kWritten) return Write(receipt);
  if (file_ >= 0) close(file_);
  file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (file_ < 0) return Failure("create", path_);
  TENSORAND_RETURN_IF_ERROR(Overwrite(receipt));
  TENSORAND_RETURN_IF_ERROR(Sync());
  TENSORAND_RETURN_IF_ERROR(SyncFolderOf(path_));
  watched_.emplace(path_);
  return absl::OkStatus();
}

absl::Status ReceiptWriter::Overwrite(const Receipt& receipt) {
  const std::string sealed = Sealed(
      kReceiptKey,
      absl::StrFormat("%d %020d %020d\n", kSchemaVersion, receipt.store_id, receipt.commits));
  if (pwrite(file_, sealed.data(), sealed.size(), 0) != std::ssize(sealed)) {
    return Failure("write", path_);
  }
  written_ = receipt;
  synced_ = false;
  return absl::OkStatus();
}

absl::Status ReceiptWriter::Sync() {
  if (fdatasync(file_) != 0) return Failure("sync", path_);
  synced_ = true;
  next_sync_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  return absl::OkStatus();
}

}  // namespace tensorand::server
