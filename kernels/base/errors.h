// Error conventions. A message about bad input starts with the field's name and a colon.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace tensorand {

// What a program may act on. The message is for people, and may change.
struct ErrorDetail {
  std::string reason;  // as in "INVALID_FIELD"; the code's name if nothing narrower was given
  std::string field;   // empty if no one field is at fault
};

ErrorDetail DetailOf(const absl::Status& status);

// Sets the members of `detail` that are not empty.
absl::Status WithDetail(const ErrorDetail& detail, absl::Status status);

// `reason` is in capitals, and is kept for good once released.
inline absl::Status WithReason(std::string_view reason, absl::Status status) {
  return WithDetail({.reason = std::string(reason)}, std::move(status));
}

absl::Status FieldMessage(absl::StatusCode code, std::string_view field, std::string_view message);

// What StrCat can take, also in the older Abseil that the C library is built with.
std::string Printable(absl::int128 number);
template <typename Part>
const Part& Printable(const Part& part) {
  return part;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used at once
}

template <typename... Parts>
absl::Status FieldError(absl::StatusCode code, std::string_view field, const Parts&... parts) {
  return FieldMessage(code, field, absl::StrCat(Printable(parts)...));
}

template <typename... Parts>
absl::Status InvalidField(std::string_view field, const Parts&... parts) {
  return FieldError(absl::StatusCode::kInvalidArgument, field, parts...);
}

// `status` with `prefix` before its message, to place a field inside a list or a file. A prefix
// that ends with a dot, as "draws[2]." does, also goes before the detail's field.
absl::Status Prefixed(std::string_view prefix, const absl::Status& status);

// A user's text as it may appear in a message or a log: quoted, escaped, on one line, and short.
std::string Quoted(std::string_view text);

// The shortest digits that read back as `value`; absl::StrCat keeps only six.
std::string Shortest(double value);

}  // namespace tensorand

#define TENSORAND_RETURN_IF_ERROR(expression)                                  \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

#define TENSORAND_CONCAT_INNER(a, b) a##b
#define TENSORAND_CONCAT(a, b) TENSORAND_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define TENSORAND_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                        \
  if (!result.ok()) return std::move(result).status();               \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TENSORAND_ASSIGN_OR_RETURN(target, expression) \
  TENSORAND_ASSIGN_OR_RETURN_INNER(TENSORAND_CONCAT(result_, __LINE__), target, expression)
