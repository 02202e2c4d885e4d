#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/selection/runs.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

struct Pattern;

// A selection checked against a shape and reduced, in the order of a layout, to runs of equal
// length, as long as possible.
class Region {
 public:
  static absl::StatusOr<Region> Resolve(const Shape& shape, const Selection& selection,
                                        Layout layout = Layout::kRowMajor);

  // The shape and the element count of what is selected.
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  Layout layout() const { return layout_; }

  // Where a box or a shard begins. Otherwise empty.
  const Shape& origin() const { return origin_; }

  // How many separate runs of positions it has.
  uint64_t runs() const { return size_ == 0 ? 0 : parts_ ? size_ / parts_->runs.length : 1; }

  // The memory that its list of runs takes, if it has one.
  int64_t listed_bytes() const {
    return parts_ ? std::ssize(parts_->starts) * int64_t{sizeof(int64_t)} : 0;
  }

  // Whether every run starts after the one before it ends, so that one pass over a sequential
  // stream yields them all.
  bool ascending() const { return ascending_; }

  // Calls `visit` with runs that make up the selected elements first .. first + count - 1, and with
  // how many of those elements come before them. In row-major layout there are at most three calls:
  // the end of a run, whole runs, and the beginning of one.
  absl::Status ForEachRuns(int64_t first, int64_t count,
                           absl::FunctionRef<absl::Status(const Runs&, int64_t)> visit) const;

 private:
  // The selection is `runs`, shifted to each start of `repeats` in turn. Runs are either listed
  // or strided, and a list in another layout needs both.
  struct Parts {
    Runs runs;
    Runs repeats;
    std::vector<int64_t> starts;
    bool repeats_are_listed = false;  // otherwise `starts` belongs to `runs`
  };

  Region() = default;
  absl::Status Select(const Shape& shape, const All& all);
  absl::Status Select(const Shape& shape, const Box& box);
  absl::Status Select(const Shape& shape, const Shard& shard);
  template <typename Listing>
  absl::Status Select(const Shape& shape, const Listing& listing);
  absl::Status SelectListed(const Shape& shape, Pattern pattern);

  Shape shape_;
  Shape origin_;
  int64_t size_ = 0;
  Layout layout_ = Layout::kRowMajor;
  bool ascending_ = true;
  // Null for a whole row-major tensor. A short draw would be spent copying these.
  std::shared_ptr<const Parts> parts_;
};

}  // namespace tensorand
