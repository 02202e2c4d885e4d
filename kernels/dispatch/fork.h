#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

inline constexpr size_t kLongestLabel = 1024;

// The first 8 bytes, little-endian, of SHA-256 over the seed's 8 little-endian bytes and the label.
uint64_t ChildSeed(uint64_t seed, std::string_view label);

// The child starts at the beginning of the parent's stream, wherever the parent is.
absl::StatusOr<State> Fork(const Registry& registry, const State& parent, std::string_view label);

}  // namespace tensorand
