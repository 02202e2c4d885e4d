#include "client/cli/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_format.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/base/files.h"

namespace tensorand::cli {
namespace {

// A command writes at most a tensor, its recipe and a state.
std::array<std::atomic<const char*>, 3> unfinished_files;

void RemoveUnfinishedAndDie(int signal) {
  for (const auto& file : unfinished_files) {
    if (const char* path = file) unlink(path);
  }
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

void ReplaceUnfinished(const char* from, const char* to) {
  for (auto& file : unfinished_files) {
    const char* expected = from;
    if (file.compare_exchange_strong(expected, to)) return;
  }
}

void RemoveOnSignal(const char* path) {
  ReplaceUnfinished(nullptr, path);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, RemoveUnfinishedAndDie) == SIG_IGN) {
      static_cast<void>(std::signal(signal, SIG_IGN));
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(std::string_view field,
                                                               const std::string& path) {
  std::unique_ptr<OutputFile> file(new OutputFile(field, path));
  TENSORAND_RETURN_IF_ERROR(file->Open());
  return file;
}

absl::Status OutputFile::Open() {
  namespace fs = std::filesystem;
  if (path_.empty()) return InvalidField(field_, "is empty");
  std::error_code unknown;
  const fs::file_status status = fs::status(path_, unknown);
  if (path_ == "-") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (fs::exists(status)) path_ = fs::canonical(path_);  // A link goes on pointing at the file.
    temporary_ =
        fs::path(path_).replace_filename(absl::StrFormat(".tensorand-%x", SystemEntropy()));
    RemoveOnSignal(temporary_.c_str());
    const auto mode = fs::exists(status) ? static_cast<mode_t>(status.permissions()) : mode_t{0666};
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  return descriptor_ >= 0 ? absl::OkStatus() : FileError(field_, "write", path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (is_direct()) return;
  unlink(temporary_.c_str());
  ReplaceUnfinished(temporary_.c_str(), nullptr);
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return FileError(field_, "write", path_);
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Commit() {
  if (is_direct()) return absl::OkStatus();
  if (fdatasync(descriptor_) != 0 || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    return FileError(field_, "write", path_);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(std::string_view field, const std::string& path, std::string_view bytes) {
  TENSORAND_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(field, path));
  TENSORAND_RETURN_IF_ERROR(file->Write(bytes));
  return file->Commit();
}

}  // namespace tensorand::cli
