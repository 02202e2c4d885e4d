#include "kernels/base/errors.h"

#include <array>
#include <charconv>

#include "absl/strings/escaping.h"

namespace tensorand {

absl::Status Prefixed(std::string_view prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(prefix, status.message())};
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  size_t end = std::min(text.size(), kLongest);
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (end > 0 && end < text.size() && continues_character(text[end])) --end;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, end)),
                      end < text.size() ? "...\"" : "\"");
}

std::string Shortest(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace tensorand
