#pragma once

#include <array>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cli/parse.h"
#include "client/cpp/requests.h"

namespace tensorand::cli {

// Which part of a tensor, and in what order.
struct SelectionFlags {
  Flag slice;
  Flag rows;
  Flag coo;
  Flag csr;
  Flag mesh;
  Flag shard;
  Flag rank;
  Flag shard_order;
  Flag layout;
};

struct SelectionFlag {
  std::string_view name;
  Flag SelectionFlags::* member;
  std::string_view help;
};

// Each is both a flag and a key of --like.
inline constexpr auto kSelectionFlags = std::to_array<SelectionFlag>({
    {"slice", &SelectionFlags::slice, "A block, as in 0:2,1:3"},
    {"rows", &SelectionFlags::rows, "Rows in any order, as in 7,0,7"},
    {"coo", &SelectionFlags::coo, "Positions, a list for each dimension, as in 0,0,2/1,3,0"},
    {"csr", &SelectionFlags::csr, "Positions as ROW-OFFSETS/COLUMNS, as in 0,2,2,3/1,3,0"},
    {"mesh", &SelectionFlags::mesh, "The sizes of a device mesh, as in 2,4"},
    {"shard", &SelectionFlags::shard, "For each mesh axis, a dimension or r to replicate: r,0"},
    {"rank", &SelectionFlags::rank, "Whose shard"},
    {"shard-order", &SelectionFlags::shard_order, "The order in which the mesh axes cut: 1,0"},
    {"layout", &SelectionFlags::layout, "row-major, column-major or channels-last"},
});

// Has only its selection and layout.
absl::StatusOr<client::Delivery> ParseDelivery(const SelectionFlags& flags);

// As in "device=gpu:0 dtype=float16 shape=3,4".
absl::StatusOr<client::Example> ParseExample(std::string_view text);

// Reads a slice's negative ends as NumPy does.
void CountFromEnds(const Shape& shape, Selection& selection);

}  // namespace tensorand::cli
