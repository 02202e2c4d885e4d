// A selection is checked when it meets a shape.

#include <utility>

#include "client/c/boundary.h"
#include "client/c/objects.h"

namespace {

using tensorand::c::Guard;

absl::Status Make(tensorand::Selection selection, tensorand_selection** out) {
  *out = new tensorand_selection{std::move(selection)};
  return absl::OkStatus();
}

}  // namespace

tensorand_status tensorand_selection_box(const int64_t* starts, const int64_t* stops, size_t rank,
                                         tensorand_selection** out) {
  return Guard({{"starts", starts, rank}, {"stops", stops, rank}, {"out", out}}, [&] {
    tensorand::Box box{std::vector<tensorand::Range>(rank)};
    for (size_t i = 0; i < rank; ++i) box.ranges[i] = {starts[i], stops[i]};
    return Make(std::move(box), out);
  });
}

tensorand_status tensorand_selection_rows(const int64_t* ids, size_t count,
                                          tensorand_selection** out) {
  return Guard({{"ids", ids, count}, {"out", out}},
               [&] { return Make(tensorand::Rows{{ids, ids + count}}, out); });
}

tensorand_status tensorand_selection_coo(const int64_t* indices, size_t rank, size_t count,
                                         tensorand_selection** out) {
  return Guard({{"indices", indices, count}, {"out", out}}, [&] {
    tensorand::Coo coo;
    coo.indices.resize(rank);
    for (size_t i = 0; i < rank; ++i)
      coo.indices[i].assign(indices + i * count, indices + (i + 1) * count);
    return Make(std::move(coo), out);
  });
}

tensorand_status tensorand_selection_csr(const int64_t* row_offsets, size_t rows,
                                         const int64_t* columns, size_t count,
                                         tensorand_selection** out) {
  return Guard({{"row_offsets", row_offsets}, {"columns", columns, count}, {"out", out}}, [&] {
    return Make(tensorand::Csr{{row_offsets, row_offsets + rows + 1}, {columns, columns + count}},
                out);
  });
}

tensorand_status tensorand_selection_shard(const int64_t* mesh, const int32_t* dimensions,
                                           const int32_t* order, size_t axes, int64_t rank,
                                           tensorand_selection** out) {
  return Guard({{"mesh", mesh, axes}, {"dimensions", dimensions, axes}, {"out", out}}, [&] {
    tensorand::Shard shard{.mesh = std::vector<tensorand::MeshAxis>(axes), .rank = rank};
    for (size_t i = 0; i < axes; ++i) {
      shard.mesh[i].size = mesh[i];
      if (dimensions[i] != -1) shard.mesh[i].dimension = dimensions[i];
    }
    if (order != nullptr) shard.order.assign(order, order + axes);
    return Make(std::move(shard), out);
  });
}

void tensorand_selection_free(tensorand_selection* selection) { delete selection; }
