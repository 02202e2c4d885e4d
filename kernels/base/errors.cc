#include "kernels/base/errors.h"

#include <array>
#include <charconv>

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace tensorand {
namespace {

constexpr std::string_view kReasonPayload = "tensorand/reason";
constexpr std::string_view kFieldPayload = "tensorand/field";

}  // namespace

ErrorDetail DetailOf(const absl::Status& status) {
  const absl::Cord code_name(absl::StatusCodeToString(status.code()));
  return {std::string(status.GetPayload(kReasonPayload).value_or(code_name)),
          std::string(status.GetPayload(kFieldPayload).value_or(absl::Cord()))};
}

absl::Status WithDetail(const ErrorDetail& detail, absl::Status status) {
  if (!detail.reason.empty()) status.SetPayload(kReasonPayload, absl::Cord(detail.reason));
  if (!detail.field.empty()) status.SetPayload(kFieldPayload, absl::Cord(detail.field));
  return status;
}

absl::Status FieldMessage(absl::StatusCode code, std::string_view field, std::string_view message) {
  const bool invalid = code == absl::StatusCode::kInvalidArgument;
  return WithDetail({.reason = invalid ? "INVALID_FIELD" : "", .field = std::string(field)},
                    {code, absl::StrCat(field, ": ", message)});
}

absl::Status Prefixed(std::string_view prefix, const absl::Status& status) {
  ErrorDetail detail = DetailOf(status);
  if (prefix.ends_with('.') && !detail.field.empty()) detail.field.insert(0, prefix);
  return WithDetail(detail, {status.code(), absl::StrCat(prefix, status.message())});
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  size_t end = std::min(text.size(), kLongest);
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (end > 0 && end < text.size() && continues_character(text[end])) --end;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, end)),
                      end < text.size() ? "...\"" : "\"");
}

std::string Printable(absl::int128 number) { return absl::StrFormat("%d", number); }

std::string Shortest(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace tensorand
