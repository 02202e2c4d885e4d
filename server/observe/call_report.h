#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::server {

// What became of one call. It has no place for a token's secret.
struct CallReport {
  std::string_view method;
  absl::Status status;
  absl::Duration time;
  // Chosen by users, so they may be logged but must never be labels.
  std::string_view token_name;
  std::string_view space;
  std::string_view request_id;
  std::span<const Recipe> recipes;  // that it reserved
};

enum class LoggedCalls : uint8_t { kNone, kFailed, kAll };

}  // namespace tensorand::server
