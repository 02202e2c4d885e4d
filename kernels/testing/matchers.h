// GoogleMock matchers for statuses.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"

namespace tensorand::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// An error with this code whose message starts with `prefix`, usually a field's name.
MATCHER_P2(FailsWith, code, prefix, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code && StatusOf(arg).message().starts_with(prefix);
}

inline auto Refuses(std::string_view field) {
  return FailsWith(absl::StatusCode::kInvalidArgument, std::string(field) + ":");
}

}  // namespace tensorand::test
