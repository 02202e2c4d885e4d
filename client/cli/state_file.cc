#include "client/cli/state_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "client/cli/output_file.h"
#include "kernels/base/errors.h"
#include "kernels/base/files.h"

namespace tensorand::cli {

absl::StatusOr<std::unique_ptr<StateFile>> StateFile::Lock(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (path.empty() || path == "-" ||
      (fs::exists(path, error) && !fs::is_regular_file(path, error))) {
    return InvalidField("state", Quoted(path), " is not a file that can be moved on");
  }
  const int folder = open(real.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return FileError("state", "open the folder of", path);
  std::unique_ptr<StateFile> file(new StateFile(path, folder));
  if (flock(folder, LOCK_EX) != 0) return FileError("state", "lock the folder of", path);
  return file;
}

StateFile::~StateFile() { close(folder_); }

absl::StatusOr<client::State> StateFile::Read() const {
  TENSORAND_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile("state", path_));
  return client::State::FromJson(text);
}

absl::Status StateFile::Replace(const client::State& state) const {
  TENSORAND_RETURN_IF_ERROR(WriteFile("state", path_, state.ToJson()));
  // Some file systems have no way to sync a folder.
  if (fsync(folder_) == 0 || errno == EINVAL) return absl::OkStatus();
  return FileError("state", "sync the folder of", path_);
}

}  // namespace tensorand::cli
