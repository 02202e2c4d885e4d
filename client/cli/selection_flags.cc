#include "client/cli/selection_flags.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kernels/selection/layout.h"

namespace tensorand::cli {
namespace {

using Lists = std::vector<std::vector<int64_t>>;

absl::StatusOr<Selection> ParseSlice(std::string_view text) {
  Box box;
  for (const std::string_view item : Items(text)) {
    const std::vector<std::string_view> ends = absl::StrSplit(item, ':');
    if (ends.size() != 2) return InvalidField("slice", Quoted(item), " is not START:STOP");
    Range& range = box.ranges.emplace_back();
    if (!ends[0].empty()) {
      TENSORAND_ASSIGN_OR_RETURN(range.start, ParseInteger("slice", ends[0]));
    }
    if (!ends[1].empty()) {
      TENSORAND_ASSIGN_OR_RETURN(range.stop, ParseInteger("slice", ends[1]));
    }
  }
  return box;
}

absl::StatusOr<Lists> ParseLists(std::string_view field, std::string_view text) {
  Lists lists;
  for (const std::string_view list : absl::StrSplit(text, '/')) {
    TENSORAND_ASSIGN_OR_RETURN(lists.emplace_back(), ParseIntegers(field, list));
  }
  return lists;
}

absl::StatusOr<int32_t> ParseAxis(std::string_view field, std::string_view text) {
  TENSORAND_ASSIGN_OR_RETURN(const int64_t axis, ParseInteger(field, text));
  if (std::in_range<int32_t>(axis)) return static_cast<int32_t>(axis);
  return InvalidField(field, axis, " is not an axis");
}

absl::StatusOr<Selection> ParseShard(const SelectionFlags& flags) {
  if (!flags.mesh || !flags.shard || !flags.rank) {
    return InvalidField("mesh", "a shard needs all of --mesh, --shard and --rank");
  }
  Shard shard;
  TENSORAND_ASSIGN_OR_RETURN(const Shape sizes, ParseShape("mesh", *flags.mesh));
  const std::vector<std::string_view> placements = Items(*flags.shard);
  if (placements.size() != sizes.size()) {
    return InvalidField("shard", "has ", placements.size(), " placements, but the mesh has ",
                        sizes.size(), " axes");
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    MeshAxis& added = shard.mesh.emplace_back(sizes[axis]);
    const std::string placement = absl::AsciiStrToLower(placements[axis]);
    if (placement == "r" || placement == "replicate") continue;
    TENSORAND_ASSIGN_OR_RETURN(added.dimension, ParseAxis("shard", placement));
  }
  TENSORAND_ASSIGN_OR_RETURN(shard.rank, ParseInteger("rank", *flags.rank));
  const std::string order = flags.shard_order.value_or("");
  for (const std::string_view axis : Items(order)) {
    TENSORAND_ASSIGN_OR_RETURN(shard.order.emplace_back(), ParseAxis("shard-order", axis));
  }
  return shard;
}

absl::StatusOr<Selection> ParseSelection(const SelectionFlags& flags) {
  const bool sharded = flags.mesh || flags.shard || flags.rank || flags.shard_order;
  const std::array given = {flags.slice.has_value(), flags.rows.has_value(), flags.coo.has_value(),
                            flags.csr.has_value(), sharded};
  if (std::ranges::count(given, true) > 1) {
    return InvalidField("selection", "give only one of --slice, --rows, --coo, --csr and --mesh");
  }
  if (flags.slice) return ParseSlice(*flags.slice);
  if (sharded) return ParseShard(flags);
  if (flags.rows) {
    TENSORAND_ASSIGN_OR_RETURN(std::vector<int64_t> ids, ParseIntegers("rows", *flags.rows));
    return Rows{std::move(ids)};
  }
  if (flags.coo) {
    TENSORAND_ASSIGN_OR_RETURN(Lists lists, ParseLists("coo", *flags.coo));
    return Coo{std::move(lists)};
  }
  if (flags.csr) {
    TENSORAND_ASSIGN_OR_RETURN(Lists lists, ParseLists("csr", *flags.csr));
    if (lists.size() != 2) return InvalidField("csr", "is not ROW-OFFSETS/COLUMNS");
    return Csr{std::move(lists[0]), std::move(lists[1])};
  }
  return All{};
}

}  // namespace

absl::StatusOr<client::Delivery> ParseDelivery(const SelectionFlags& flags) {
  client::Delivery delivery;
  TENSORAND_ASSIGN_OR_RETURN(delivery.selection, ParseSelection(flags));
  if (flags.layout) {
    TENSORAND_ASSIGN_OR_RETURN(delivery.layout, ParseLayout(*flags.layout));
  }
  return delivery;
}

void CountFromEnds(const Shape& shape, Selection& selection) {
  Box* box = std::get_if<Box>(&selection);
  for (size_t i = 0; box != nullptr && i < std::min(shape.size(), box->ranges.size()); ++i) {
    Range& range = box->ranges[i];
    if (shape[i] < 0) return;
    if (range.start < 0) range.start = std::max<int64_t>(range.start + shape[i], 0);
    if (range.stop && *range.stop < 0) range.stop = std::max(*range.stop + shape[i], range.start);
  }
}

absl::StatusOr<client::Example> ParseExample(std::string_view text) {
  client::Example example;
  SelectionFlags flags;
  const std::string joined = absl::StrReplaceAll(text, {{", ", ","}});
  for (const std::string_view word :
       absl::StrSplit(joined, absl::ByAnyChar(" ;"), absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string> entry =
        absl::StrSplit(word, absl::MaxSplits('=', 1));
    const auto& [key, value] = entry;
    const auto* known = std::ranges::find(kSelectionFlags, key, &SelectionFlag::name);
    if (key == "device") {
      example.device = value;
    } else if (key == "dtype") {
      TENSORAND_ASSIGN_OR_RETURN(example.dtype, ParseDType(value));
    } else if (key == "shape") {
      TENSORAND_ASSIGN_OR_RETURN(example.shape, ParseShape("shape", value));
    } else if (known != kSelectionFlags.end()) {
      flags.*known->member = value;
    } else {
      return InvalidField("like", Quoted(key),
                          " is not device, dtype, shape, or a selection's flag");
    }
  }
  TENSORAND_ASSIGN_OR_RETURN(client::Delivery delivery, ParseDelivery(flags));
  example.selection = std::move(delivery.selection);
  CountFromEnds(example.shape, example.selection);
  example.layout = delivery.layout;
  return example;
}

}  // namespace tensorand::cli
