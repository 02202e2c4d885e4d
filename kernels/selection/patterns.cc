#include "kernels/selection/patterns.h"

#include <algorithm>
#include <string_view>

#include "kernels/base/errors.h"

namespace tensorand {
namespace {

absl::Status CheckIndices(std::string_view field, const std::vector<int64_t>& indices,
                          const Shape& shape, size_t dimension) {
  const int64_t size = shape[dimension];
  const auto outside = std::ranges::find_if(indices, [&](int64_t i) { return i < 0 || i >= size; });
  if (outside == indices.end()) return absl::OkStatus();
  return FieldError(absl::StatusCode::kOutOfRange, field, *outside, ", at position ",
                    outside - indices.begin(), ", is not within 0:", size, ", in dimension ",
                    dimension);
}

}  // namespace

absl::StatusOr<Pattern> PatternOf(const Rows& rows, const Shape& shape) {
  if (shape.empty()) return InvalidField("rows", "a scalar has no rows");
  TENSORAND_RETURN_IF_ERROR(CheckIndices("rows", rows.ids, shape, 0));
  return Pattern{1, rows.ids};
}

absl::StatusOr<Pattern> PatternOf(const Coo& coo, const Shape& shape) {
  if (coo.indices.empty() || coo.indices.size() > shape.size()) {
    return InvalidField("coo", "indexes ", coo.indices.size(), " dimensions of the shape ",
                        ToString(shape));
  }
  Pattern pattern{coo.indices.size(), std::vector<int64_t>(coo.indices.front().size())};
  for (size_t dimension = 0; dimension < pattern.dimensions; ++dimension) {
    const std::vector<int64_t>& indices = coo.indices[dimension];
    if (indices.size() != pattern.positions.size()) {
      return InvalidField("coo", "has ", pattern.positions.size(), " indices in dimension 0, but ",
                          indices.size(), " in dimension ", dimension);
    }
    TENSORAND_RETURN_IF_ERROR(CheckIndices("coo", indices, shape, dimension));
    for (size_t i = 0; i < indices.size(); ++i) {
      pattern.positions[i] = pattern.positions[i] * shape[dimension] + indices[i];
    }
  }
  return pattern;
}

absl::StatusOr<Pattern> PatternOf(const Csr& csr, const Shape& shape) {
  const std::vector<int64_t>& offsets = csr.row_offsets;
  if (shape.size() < 2)
    return InvalidField("csr", "the shape ", ToString(shape), " has no columns");
  if (std::ssize(offsets) - 1 != shape[0]) {
    return InvalidField("row_offsets", "has ", offsets.size(), " entries, and needs one more than ",
                        "the ", shape[0], " rows");
  }
  if (offsets.front() != 0 || offsets.back() != std::ssize(csr.columns)) {
    return InvalidField("row_offsets", "goes from ", offsets.front(), " to ", offsets.back(),
                        ", not from 0 to the ", csr.columns.size(), " columns listed");
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    return InvalidField("row_offsets", "falls to ", *fall, " at position ", fall - offsets.begin());
  }
  TENSORAND_RETURN_IF_ERROR(CheckIndices("columns", csr.columns, shape, 1));
  Pattern pattern{2, csr.columns};
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t i = offsets[row]; i < offsets[row + 1]; ++i)
      pattern.positions[i] += row * shape[1];
  }
  return pattern;
}

}  // namespace tensorand
