// The part of a logical tensor that is wanted. A value never depends on what else is selected.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace tensorand {

struct All {};

// The indices start <= i < stop of one dimension; without `stop`, to its end.
struct Range {
  int64_t start = 0;
  std::optional<int64_t> stop;
};

// A range for each of the first dimensions. The rest are taken whole.
struct Box {
  std::vector<Range> ranges;
};

// Indices of the first dimension, in any order, with repeats.
struct Rows {
  std::vector<int64_t> ids;
};

// Positions over the first dimensions, as in a sparse COO tensor: a list of indices for each
// dimension, all of one length. The result's first dimension counts the positions, and the
// dimensions that are not indexed follow.
struct Coo {
  std::vector<std::vector<int64_t>> indices;
};

// The same over the first two dimensions, in compressed sparse row form.
struct Csr {
  std::vector<int64_t> row_offsets;
  std::vector<int64_t> columns;
};

struct MeshAxis {
  int64_t size = 1;
  std::optional<int32_t> dimension;  // that it shards; without one it replicates
};

// One rank's block of a distributed tensor, cut as PyTorch's DTensor cuts it.
struct Shard {
  std::vector<MeshAxis> mesh;
  int64_t rank = 0;  // a row-major position in the mesh
  // The order in which the axes cut; left to right if empty. FSDP over tensor parallelism, on a
  // (data, tensor) mesh, is {1, 0}.
  std::vector<int32_t> order;
};

using Selection = std::variant<All, Box, Rows, Coo, Csr, Shard>;

// The order of the selected elements in memory. The numbers are those of the wire's enum.
enum class Layout : uint8_t {
  kRowMajor = 1,
  kColumnMajor,
  kChannelsLast,  // row-major with dimension 1 moved last
};

}  // namespace tensorand
