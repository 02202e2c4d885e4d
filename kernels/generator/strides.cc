#include "kernels/generator/strides.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"

namespace tensorand {

absl::StatusOr<int64_t> CheckedSpan(const Shape& shape, const Shape& strides) {
  if (strides.size() != shape.size()) {
    return InvalidField("out", "has ", strides.size(), " strides for the shape ", ToString(shape));
  }
  if (ElementCount(shape) == 0) return 0;
  absl::int128 span = 1;
  const std::vector<size_t> order = OrderInMemory(shape, strides);
  for (const size_t dimension : std::views::reverse(order)) {
    if (shape[dimension] == 1) continue;
    if (strides[dimension] < 0) return InvalidField("out", "its strides must not be negative");
    if (strides[dimension] < span) {
      return InvalidField("out", "some of its elements may share memory");
    }
    span += absl::int128{strides[dimension]} * (shape[dimension] - 1);
    if (span > kMaxElements) return InvalidField("out", "its strides reach beyond any memory");
  }
  return static_cast<int64_t>(span);
}

std::vector<size_t> OrderInMemory(const Shape& shape, const Shape& strides) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto moves = [&](size_t dimension) { return shape[dimension] > 1; };
  std::vector<size_t> moving;
  std::ranges::copy_if(order, std::back_inserter(moving), moves);
  std::ranges::stable_sort(moving, std::greater{}, [&](size_t one) { return strides[one]; });
  auto next = moving.begin();
  for (size_t& dimension : order) {
    if (moves(dimension)) dimension = *next++;
  }
  return order;
}

Shape Permuted(const Shape& sizes, const std::vector<size_t>& order) {
  Shape permuted;
  for (const size_t dimension : order) permuted.push_back(sizes[dimension]);
  return permuted;
}

std::optional<Layout> LayoutOf(const Shape& shape, const Shape& strides) {
  if (ElementCount(shape) == 0) return Layout::kRowMajor;
  for (const Layout layout : {Layout::kRowMajor, Layout::kChannelsLast, Layout::kColumnMajor}) {
    const absl::StatusOr<std::vector<size_t>> order = MemoryOrder(layout, shape.size());
    if (order.ok() && PlacesOf(Permuted(shape, *order), Permuted(strides, *order)).count == 1) {
      return layout;
    }
  }
  return std::nullopt;
}

Runs PlacesOf(const Shape& shape, const Shape& strides) {
  Runs runs{.length = 1};
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    const uint64_t extent = shape[dimension];
    const uint64_t stride = strides[dimension];
    if (extent == 1) continue;
    if (runs.rank == 0 && stride == runs.length) {
      runs.length *= extent;
      continue;
    }
    runs.extents[runs.rank] = extent;
    runs.strides[runs.rank++] = stride;
    runs.count *= extent;
  }
  return runs;
}

}  // namespace tensorand
