// States and recipes as the files that every SDK saves: the JSON form of their messages.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"

namespace tensorand {

std::string ToJson(const State& state);
std::string ToJson(const Recipe& recipe);

// These return only what has passed Registry::Validate, and refuse a field that they do not know.
absl::StatusOr<State> StateFromJson(std::string_view text, const Registry& registry);
absl::StatusOr<Recipe> RecipeFromJson(std::string_view text, const Registry& registry);

}  // namespace tensorand
