#include "kernels/selection/region.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"
#include "kernels/selection/patterns.h"
#include "kernels/selection/shard.h"

namespace tensorand {
namespace {

Shape RowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

// Walks the dimensions in `order`, slowest first. With `join`, neighbours become one run.
Runs Strided(const Shape& extents, const Shape& strides, std::span<const size_t> order, bool join) {
  Runs runs{.length = 1};
  for (const size_t dimension : std::views::reverse(order)) {
    const uint64_t extent = extents[dimension];
    const uint64_t stride = strides[dimension];
    if (extent == 1) continue;
    if (join && runs.rank == 0 && runs.length == stride) {
      runs.length *= extent;
    } else {
      runs.extents[runs.rank] = extent;
      runs.strides[runs.rank++] = stride;
      runs.count *= extent;
    }
  }
  return runs;
}

}  // namespace

template <typename Listing>
absl::Status Region::Select(const Shape& shape, const Listing& listing) {
  TENSORAND_ASSIGN_OR_RETURN(Pattern pattern, PatternOf(listing, shape));
  return SelectListed(shape, std::move(pattern));
}

absl::StatusOr<Region> Region::Resolve(const Shape& shape, const Selection& selection,
                                       Layout layout) {
  TENSORAND_RETURN_IF_ERROR(ValidateShape(shape));
  Region region;
  region.shape_ = shape;
  region.layout_ = layout;
  TENSORAND_RETURN_IF_ERROR(
      std::visit([&](const auto& chosen) { return region.Select(shape, chosen); }, selection));
  region.size_ = ElementCount(region.shape_);
  region.ascending_ = region.ascending_ && layout == Layout::kRowMajor;
  return region;
}

absl::Status Region::Select(const Shape& shape, const All& /*all*/) {
  if (layout_ == Layout::kRowMajor) return absl::OkStatus();
  TENSORAND_RETURN_IF_ERROR(Select(shape, Box{}));
  origin_.clear();
  return absl::OkStatus();
}

absl::Status Region::Select(const Shape& shape, const Shard& shard) {
  TENSORAND_ASSIGN_OR_RETURN(const Box box, BoxOf(shard, shape));
  return Select(shape, box);
}

absl::Status Region::Select(const Shape& shape, const Box& box) {
  if (box.ranges.size() > shape.size()) {
    return InvalidField("slice", "has ", box.ranges.size(), " ranges, but the shape ",
                        ToString(shape), " has only ", shape.size(), " dimensions");
  }
  origin_.resize(shape.size());
  for (size_t dimension = 0; dimension < box.ranges.size(); ++dimension) {
    const int64_t size = shape[dimension];
    const Range& range = box.ranges[dimension];
    const int64_t stop = range.stop.value_or(size);
    if (range.start < 0 || range.start > stop || stop > size) {
      return FieldError(absl::StatusCode::kOutOfRange, "slice", range.start, ":", stop,
                        " is not within 0:", size, ", in dimension ", dimension);
    }
    origin_[dimension] = range.start;
    shape_[dimension] = stop - range.start;
  }
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<size_t> order, MemoryOrder(layout_, shape.size()));
  if (ElementCount(shape_) == 0) return absl::OkStatus();
  const Shape strides = RowMajorStrides(shape);
  Parts parts{Strided(shape_, strides, order, /*join=*/true)};
  for (size_t i = 0; i < shape.size(); ++i) parts.runs.base += origin_[i] * strides[i];
  parts_ = std::make_shared<Parts>(std::move(parts));
  return absl::OkStatus();
}

absl::Status Region::SelectListed(const Shape& shape, Pattern pattern) {
  shape_ = {std::ssize(pattern.positions)};
  shape_.insert(shape_.end(), shape.begin() + static_cast<int>(pattern.dimensions), shape.end());
  TENSORAND_RETURN_IF_ERROR(ValidateShape(shape_));
  TENSORAND_ASSIGN_OR_RETURN(std::vector<size_t> order, MemoryOrder(layout_, shape_.size()));
  if (ElementCount(shape_) == 0) return absl::OkStatus();

  const Shape strides = RowMajorStrides(shape_);
  const int64_t width = strides.front();
  Parts parts{.starts = std::move(pattern.positions)};
  auto& [runs, repeats, starts, repeats_are_listed] = parts;
  ascending_ = std::ranges::adjacent_find(starts, std::greater_equal<>()) == starts.end();
  for (int64_t& start : starts) start *= width;

  std::erase(order, 0);
  runs = {.count = starts.size(), .length = static_cast<uint64_t>(width)};
  if (layout_ == Layout::kColumnMajor) {
    runs.length = 1;
    repeats = Strided(shape_, strides, order, /*join=*/false);
  } else if (layout_ == Layout::kChannelsLast) {
    runs = Strided(shape_, strides, order, /*join=*/true);
    repeats_are_listed = true;
  }
  parts_ = std::make_shared<Parts>(std::move(parts));
  return absl::OkStatus();
}

absl::Status Region::ForEachRuns(
    int64_t first, int64_t count,
    absl::FunctionRef<absl::Status(const Runs&, int64_t)> visit) const {
  if (!parts_) return count > 0 ? visit(Runs::Single(first, count), 0) : absl::OkStatus();
  const auto& [runs, repeats, starts, repeats_are_listed] = *parts_;
  const uint64_t period = runs.count * runs.length;
  for (int64_t done = 0; done < count;) {
    const uint64_t repeat = (first + done) / period;
    const uint64_t within = (first + done) % period;
    const uint64_t left = std::min<uint64_t>(count - done, period - within);
    const uint64_t skipped = within % runs.length;
    Runs part = runs;
    part.first = within / runs.length;
    if (!starts.empty() && !repeats_are_listed) part.listed = &starts[part.first];
    part.base += skipped + (repeats_are_listed ? starts[repeat] : repeats.Start(repeat));
    part.length = std::min(runs.length - skipped, left);
    part.count = part.length == runs.length ? left / runs.length : 1;
    TENSORAND_RETURN_IF_ERROR(visit(part, done));
    done += static_cast<int64_t>(part.count * part.length);
  }
  return absl::OkStatus();
}

}  // namespace tensorand
