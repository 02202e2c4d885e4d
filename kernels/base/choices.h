#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tensorand {

// "; did you mean NAME?" if `given` looks like one of `names` mistyped, and otherwise nothing.
std::string Suggestion(std::string_view given, std::span<const std::string_view> names);

// Refuses a name, with the choices and any suggestion.
absl::Status NotOneOf(std::string_view field, std::string_view given,
                      std::span<const std::string_view> names);

}  // namespace tensorand
