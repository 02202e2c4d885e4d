#include "kernels/streams/engines/grid_stream.h"

#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

// The frameworks' offsets are signed. No draw adds as much as 2^58, so ours cannot wrap round.
constexpr uint64_t kOffsets = uint64_t{1} << 63;

absl::StatusOr<Position> MovedTo(uint64_t offset) {
  if (offset < kOffsets) return Position{offset};
  return FieldError(absl::StatusCode::kOutOfRange, "offset", "the state has used up its ", kOffsets,
                    " words; seed or fork it");
}

}  // namespace

GridRules GridStream::RulesOf(const Recipe& recipe) {
  const auto [multiprocessors, threads] = recipe.start.stream.geometry.value_or(Geometry{});
  const uint64_t blocks = multiprocessors * (threads / Grid::kBlockThreads);
  return {.seed = recipe.start.seed,
          .offset = recipe.start.position.offset,
          .size = static_cast<uint64_t>(ElementCount(recipe.tensor.shape)),
          .most_threads = blocks * Grid::kBlockThreads,
          .counted_lanes = 4};
}

absl::Status GridStream::ValidatePosition(const Position& position) const {
  if (position.offset >= kOffsets) return InvalidField("offset", "must be below ", kOffsets);
  if (!position.engine.empty())
    return InvalidField("engine", "a ", traits().name, " state has none");
  return absl::OkStatus();
}

absl::StatusOr<Position> GridStream::Advance(const State& state, const Recipe& recipe,
                                             const StopToken& stop) const {
  TENSORAND_ASSIGN_OR_RETURN(const Position after, TableStream::Advance(state, recipe, stop));
  return MovedTo(after.offset);
}

absl::StatusOr<Position> GridStream::SkipAhead(const Position& position) const {
  constexpr uint64_t kLeastRounds = uint64_t{1} << 50;
  return MovedTo(position.offset + 4 * (kLeastRounds + SystemEntropy() % kLeastRounds));
}

}  // namespace tensorand::frameworks
