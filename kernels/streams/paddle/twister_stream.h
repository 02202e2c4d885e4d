#pragma once

#include "absl/status/statusor.h"
#include "kernels/streams/engines/stream_table.h"
#include "kernels/streams/engines/twister.h"

namespace tensorand::frameworks {

// What the streams share whose state is the MT19937-64 of Paddle's generator.
class PaddleTwisterStream : public TableStream {
 public:
  PaddleTwisterStream(std::string_view name, Table table);

  // The engine at the start of a valid recipe.
  static absl::StatusOr<Twister64> EngineOf(const Recipe& recipe);

  absl::Status ValidatePosition(const Position& position) const override;
  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override;
  absl::Status Validate(const Recipe& recipe) const override;
  absl::StatusOr<State> Fork(const State& parent, std::string_view label) const override;
  absl::StatusOr<Position> SkipAhead(const Position& position) const override;
};

}  // namespace tensorand::frameworks
