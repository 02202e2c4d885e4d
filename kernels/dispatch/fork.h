#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

inline constexpr size_t kLongestLabel = 1024;

// The child's first state, which is the same wherever the parent has got to.
absl::StatusOr<State> Fork(const Registry& registry, const State& parent, std::string_view label);

}  // namespace tensorand
