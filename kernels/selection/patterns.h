// The selections that list positions, checked and reduced to one form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

struct Pattern {
  size_t dimensions;               // how many of the first dimensions are indexed
  std::vector<int64_t> positions;  // row-major over those
};

// `shape` must be valid.
absl::StatusOr<Pattern> PatternOf(const Rows& rows, const Shape& shape);
absl::StatusOr<Pattern> PatternOf(const Coo& coo, const Shape& shape);
absl::StatusOr<Pattern> PatternOf(const Csr& csr, const Shape& shape);

}  // namespace tensorand
