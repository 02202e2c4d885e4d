#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

// Reads "132x2048" or a card's name, in lower case.
absl::StatusOr<Geometry> ParseGeometry(std::string_view text);

absl::Status ValidateGeometry(const Geometry& geometry);

}  // namespace tensorand
