#include "kernels/selection/shard.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/base/errors.h"
#include "kernels/selection/runs.h"

namespace tensorand {
namespace {

absl::StatusOr<std::vector<int64_t>> MeshCoordinates(const Shard& shard) {
  if (shard.mesh.empty() || shard.mesh.size() > kMaxRank) {
    return InvalidField("mesh", "has ", shard.mesh.size(), " axes, and needs 1 to ", kMaxRank);
  }
  int64_t ranks = 1;
  std::vector<int64_t> coordinates(shard.mesh.size());
  for (size_t axis = shard.mesh.size(); axis-- > 0;) {
    const int64_t size = shard.mesh[axis].size;
    if (size < 1) return InvalidField("mesh", "axis ", axis, " has ", size, " ranks");
    coordinates[axis] = shard.rank / ranks % size;
    if (__builtin_mul_overflow(ranks, size, &ranks)) {
      return InvalidField("mesh", "has more than 2^63 ranks");
    }
  }
  if (shard.rank >= 0 && shard.rank < ranks) return coordinates;
  return FieldError(absl::StatusCode::kOutOfRange, "rank", shard.rank, " is not one of the mesh's ",
                    ranks, " ranks");
}

absl::StatusOr<std::vector<int32_t>> CuttingOrder(const Shard& shard) {
  std::vector<int32_t> axes(shard.mesh.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (shard.order.empty()) return axes;
  if (std::ranges::is_permutation(shard.order, axes)) return shard.order;
  return InvalidField("order", "must name each of the mesh's ", axes.size(), " axes once");
}

}  // namespace

absl::StatusOr<Box> BoxOf(const Shard& shard, const Shape& shape) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<int64_t> coordinates, MeshCoordinates(shard));
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<int32_t> order, CuttingOrder(shard));
  Shape starts(shape.size());
  Shape sizes = shape;
  for (const int32_t axis : order) {
    const auto& [ranks, dimension] = shard.mesh[axis];
    if (!dimension) continue;
    if (*dimension < 0 || *dimension >= std::ssize(shape)) {
      return InvalidField("mesh", "axis ", axis, " shards dimension ", *dimension,
                          ", which the shape ", ToString(shape), " lacks");
    }
    int64_t& size = sizes[*dimension];
    const int64_t share = size == 0 ? 0 : (size - 1) / ranks + 1;
    const auto before =
        static_cast<int64_t>(std::min<absl::int128>(size, absl::int128{share} * coordinates[axis]));
    starts[*dimension] += before;
    size = std::min(share, size - before);
    // DTensor puts a shard that got nothing at the end of the whole dimension.
    if (size == 0) starts[*dimension] = shape[*dimension];
  }
  Box box;
  for (size_t i = 0; i < shape.size(); ++i) box.ranges.push_back({starts[i], starts[i] + sizes[i]});
  return box;
}

}  // namespace tensorand
