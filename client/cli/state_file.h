#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/values.h"

namespace tensorand::cli {

// A state in a file, which commands with no server take turns to move on.
class StateFile {
 public:
  // Waits for its turn, which lasts as long as the object.
  static absl::StatusOr<std::unique_ptr<StateFile>> Lock(const std::string& path);
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;
  ~StateFile();

  absl::StatusOr<client::State> Read() const;
  // Once this returns, no power cut brings the old state back.
  absl::Status Replace(const client::State& state) const;

 private:
  StateFile(std::string path, int folder) : path_(std::move(path)), folder_(folder) {}

  std::string path_;
  int folder_;  // is what is locked, because the file itself is replaced
};

}  // namespace tensorand::cli
