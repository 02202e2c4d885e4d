#include "proto/json.h"

#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "google/protobuf/json/json.h"
#include "kernels/base/errors.h"

namespace tensorand {

std::string ToJson(const google::protobuf::Message& message, JsonStyle style) {
  std::string text;
  CHECK_OK(google::protobuf::json::MessageToJsonString(
      message, &text,
      {.add_whitespace = style == JsonStyle::kIndented, .preserve_proto_field_names = true}));
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

absl::Status ParseJson(std::string_view field, std::string_view text,
                       google::protobuf::Message& message) {
  const absl::Status parsed =
      google::protobuf::json::JsonStringToMessage(WithoutByteOrderMark(text), &message);
  if (parsed.ok()) return parsed;
  // The parser varies its spacing on purpose, and may quote the input.
  constexpr size_t kLongestCause = 300;
  const std::vector<std::string_view> words =
      absl::StrSplit(parsed.message().substr(0, kLongestCause), ' ', absl::SkipEmpty());
  return InvalidField(field, "is not a ", message.GetDescriptor()->name(),
                      " in UTF-8 JSON: ", absl::CHexEscape(absl::StrJoin(words, " ")));
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

}  // namespace tensorand
