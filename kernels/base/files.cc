#include "kernels/base/files.h"

#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/escaping.h"
#include "kernels/base/errors.h"

namespace tensorand {

absl::StatusOr<std::string> ReadSmallFile(std::string_view field, const std::string& path) {
  constexpr size_t kLargest = size_t{1} << 20;
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (file == nullptr) return FileError(field, "read", path);
  std::string bytes(kLargest + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) return FileError(field, "read", path);
  if (bytes.size() > kLargest) {
    return InvalidField(field, Quoted(path), " is above the limit of ", kLargest, " bytes");
  }
  bytes.shrink_to_fit();
  return bytes;
}

absl::StatusOr<std::string> ReadPemFile(std::string_view field, const std::string& path) {
  TENSORAND_ASSIGN_OR_RETURN(std::string text, ReadSmallFile(field, path));
  if (text.find("-----BEGIN ") != std::string::npos) return text;
  return InvalidField(field, Quoted(path), " is not a PEM file");
}

absl::Status FileError(std::string_view field, std::string_view action, std::string_view path) {
  const int cause = errno;
  return absl::ErrnoToStatus(
      cause, absl::StrCat(field, ": cannot ", action, " \"", absl::Utf8SafeCEscape(path), "\""));
}

}  // namespace tensorand
