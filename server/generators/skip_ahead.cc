#include "server/generators/skip_ahead.h"

#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

// The greatest offset that the stream accepts, found a bit at a time. No draw fits after it.
Position EndOf(const Stream& stream) {
  Position end;
  for (uint64_t bit = uint64_t{1} << 63; bit != 0; bit >>= 1) {
    if (stream.ValidatePosition({end.offset | bit}).ok()) end.offset |= bit;
  }
  return end;
}

absl::StatusOr<const Stream*> StreamOf(const Registry& registry, const StateRecord& record) {
  TENSORAND_ASSIGN_OR_RETURN(const StreamId id, registry.ParseStream(record.stream()));
  return registry.FindStream(id);
}

void MoveTo(const Position& position, StateRecord& record) {
  record.set_offset(position.offset);
  record.set_engine(position.engine);
  record.clear_claimed_until();
  record.clear_claimant();
}

}  // namespace

Skip SkipAhead(const Registry& registry, StateRecord& record) {
  if (const absl::StatusOr<const Stream*> stream = StreamOf(registry, record); stream.ok()) {
    const absl::StatusOr<Position> ahead = (*stream)->SkipAhead({record.offset(), record.engine()});
    if (ahead.ok()) {
      MoveTo(*ahead, record);
      return Skip::kMoved;
    }
    if (absl::IsOutOfRange(ahead.status())) {
      MoveTo(EndOf(**stream), record);
      return Skip::kUsedUp;
    }
  }
  record.set_seed(SystemEntropy());
  MoveTo({}, record);
  return Skip::kReseeded;
}

}  // namespace tensorand::server
