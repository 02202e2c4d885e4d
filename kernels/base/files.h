#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand {

// The whole of a file of up to 1 MiB, such as a state, a recipe or a key. Errors start with
// `field` and name the path.
absl::StatusOr<std::string> ReadSmallFile(std::string_view field, const std::string& path);

// The same for a certificate or a key; refused if it is plainly neither.
absl::StatusOr<std::string> ReadPemFile(std::string_view field, const std::string& path);

// The error for a failed system call on `path`, from errno.
absl::Status FileError(std::string_view field, std::string_view action, std::string_view path);

}  // namespace tensorand
