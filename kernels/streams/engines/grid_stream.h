#pragma once

#include <cstdint>

#include "kernels/dispatch/stream.h"
#include "kernels/streams/engines/grid_samplers.h"

namespace tensorand::frameworks {

// What the streams share whose state is a seed and a Philox offset on a GPU.
class GridStream : public Stream {
 public:
  using Stream::Stream;

  // The rules for a recipe's elements as one plane, in four lanes and one launch.
  static GridRules RulesOf(const Recipe& recipe);

  absl::Status ValidatePosition(const Position& position) const override;
  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override;
  absl::Status Validate(const Recipe& recipe) const override;
  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override;
  absl::StatusOr<Position> SkipAhead(const Position& position) const override;

 protected:
  virtual uint64_t OffsetAfter(const Recipe& recipe) const = 0;
};

}  // namespace tensorand::frameworks
