#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/values.h"

namespace tensorand::cli {

// Prints a tensor of any size as one JSON object. Its values are a flat list in memory order, with
// a pair for each complex number.
class JsonPrinter {
 public:
  JsonPrinter(const client::TensorInfo& info, bool with_values);

  // Takes the bytes in order, cut anywhere.
  absl::Status Add(std::span<const std::byte> bytes);
  absl::Status Finish();

 private:
  DType dtype_;
  bool with_values_;
  const char* separator_ = "";
  std::string text_;  // not yet printed
  std::vector<std::byte> partial_;
};

}  // namespace tensorand::cli
