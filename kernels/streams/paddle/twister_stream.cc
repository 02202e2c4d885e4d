#include "kernels/streams/paddle/twister_stream.h"

#include <utility>

#include "kernels/base/errors.h"
#include "kernels/streams/paddle/rules.h"

namespace tensorand::frameworks {

PaddleTwisterStream::PaddleTwisterStream(std::string_view name, Table table)
    : TableStream({.name = name, .release = kPaddleRelease, .takes_op_seed = true},
                  std::move(table)) {}

absl::StatusOr<Twister64> PaddleTwisterStream::EngineOf(const Recipe& recipe) {
  const auto& [stream, seed, position] = recipe.start;
  if (recipe.op_seeded) return Twister64(seed);
  TENSORAND_ASSIGN_OR_RETURN(Twister64 engine,
                             position.engine.empty()
                                 ? Twister64::FromSeedSequence(static_cast<uint32_t>(seed))
                                 : Twister64::Load(position.engine));
  engine.Skip(position.offset);
  return engine;
}

absl::Status PaddleTwisterStream::ValidatePosition(const Position& position) const {
  return position.engine.empty() ? absl::OkStatus() : Twister64::Load(position.engine).status();
}

absl::Status PaddleTwisterStream::Resolve(const PlanOptions& options, Recipe& recipe) const {
  return ResolvePaddleOpSeed(options, recipe);
}

absl::Status PaddleTwisterStream::Validate(const Recipe& recipe) const {
  TENSORAND_RETURN_IF_ERROR(CheckPaddleOpSeed(recipe));
  return TableStream::Validate(recipe);
}

absl::StatusOr<State> PaddleTwisterStream::Fork(const State& /*parent*/,
                                                std::string_view /*label*/) const {
  return SeedTooNarrowToFork(traits().name);
}

absl::StatusOr<Position> PaddleTwisterStream::SkipAhead(const Position& /*position*/) const {
  return Position{.engine = Twister64::FromEntropy().Save()};
}

}  // namespace tensorand::frameworks
