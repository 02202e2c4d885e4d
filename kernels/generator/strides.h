// Where a tensor's elements lie in someone else's memory. Strides count elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/selection/runs.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/shape.h"

namespace tensorand {

// How many elements lie from the first to the last. Refuses strides that are negative or too few,
// or under which two elements could share memory.
absl::StatusOr<int64_t> CheckedSpan(const Shape& shape, const Shape& strides);

// The rest take what has passed CheckedSpan.

// The dimensions, slowest first, as PyTorch walks them. One of size 1 stays in its place.
std::vector<size_t> OrderInMemory(const Shape& shape, const Shape& strides);

Shape Permuted(const Shape& sizes, const std::vector<size_t>& order);

// None if the elements have gaps between them, or come in another order.
std::optional<Layout> LayoutOf(const Shape& shape, const Shape& strides);

// The places of the elements, in row-major order. The shape must not be empty.
Runs PlacesOf(const Shape& shape, const Shape& strides);

}  // namespace tensorand
