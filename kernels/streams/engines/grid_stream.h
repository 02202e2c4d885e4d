#pragma once

#include <cstdint>

#include "kernels/streams/engines/grid.h"
#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

// What the streams share whose state is a seed and a Philox offset on a GPU.
class GridStream : public TableStream {
 public:
  using TableStream::TableStream;

  // The rules for a recipe's elements as one plane, in four lanes and one launch.
  static GridRules RulesOf(const Recipe& recipe);

  absl::Status ValidatePosition(const Position& position) const override;
  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override;
  absl::StatusOr<Position> SkipAhead(const Position& position) const override;
};

}  // namespace tensorand::frameworks
