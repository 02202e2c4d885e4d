#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace tensorand {

inline constexpr int64_t kMaxElements = int64_t{1} << 62;

// Sizes, outermost first. No sizes is a scalar.
using Shape = std::vector<int64_t>;

// Checks the rank, the signs and the product.
absl::Status ValidateShape(const Shape& shape);
// `shape` must be valid.
int64_t ElementCount(const Shape& shape);
std::string ToString(const Shape& shape);

}  // namespace tensorand
