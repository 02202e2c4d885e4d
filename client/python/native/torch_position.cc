// The 32 bits of the spare float are one of three things:
//
// - a short count;
// - the low bits of a long one. The rest is in 31 bits of the twister's first word that it never
//   reads again, with a check, because it overwrites them as it draws;
// - minus a count that has been rounded.
#include "client/python/native/torch_position.h"

#include <bit>
#include <cmath>
#include <string>

#include "kernels/base/crc32c.h"

namespace tensorand::python {
namespace {

constexpr int kLowBits = 30;
constexpr int kCheckBits = 17;
constexpr uint32_t kLeastLong = uint32_t{1} << 31;
constexpr uint64_t kLeastRounded = uint64_t{1} << (kLowBits + 31 - kCheckBits);
constexpr uint64_t kCounts = uint64_t{1} << 61;

uint32_t SpareOf(const TorchEngine& engine) {
  return engine.has_float_normal ? engine.float_normal_bits : 0;
}

bool IsLong(uint32_t spare) { return spare >> kLowBits == kLeastLong >> kLowBits; }

uint32_t RestOf(uint64_t count) {
  return (count >> kLowBits << kCheckBits) | (Crc32c(std::to_string(count)) % (1U << kCheckBits));
}

void PutRest(TorchEngine& engine, uint32_t rest) {
  engine.words.front() = (engine.words.front() & kLeastLong) | (rest % kLeastLong);
}

absl::Status UsedUp() {
  return FieldError(absl::StatusCode::kOutOfRange, "offset",
                    "this generator has used up its steps; seed it again");
}

}  // namespace

absl::StatusOr<uint64_t> ReadCount(const TorchEngine& engine) {
  const uint32_t spare = SpareOf(engine);
  if (spare < kLeastLong) return spare;
  const uint32_t rest = engine.words.front() % kLeastLong;
  if (IsLong(spare)) {
    const uint64_t count = (uint64_t{rest} >> kCheckBits << kLowBits) | (spare - kLeastLong);
    if (rest == RestOf(count)) return count;
  } else if (const float rounded = -std::bit_cast<float>(spare); rounded <= kCounts) {
    return static_cast<uint64_t>(rounded);
  }
  return FieldError(absl::StatusCode::kFailedPrecondition, "generator",
                    "PyTorch's own draws have overwritten its position; seed it again");
}

bool IsCountSafe(const TorchEngine& engine) { return ReadCount(engine).value_or(0) < kLeastLong; }

absl::Status WriteCount(TorchEngine& engine, uint64_t count) {
  if (count >= kCounts) return UsedUp();
  engine.has_float_normal = true;
  if (count < kLeastLong) {
    engine.float_normal_bits = count;
  } else if (count < kLeastRounded) {
    engine.float_normal_bits = kLeastLong + (count % (1U << kLowBits));
    PutRest(engine, RestOf(count));
  } else {
    const auto nearest = static_cast<float>(count);
    engine.float_normal_bits =
        std::bit_cast<uint32_t>(-nearest) + (static_cast<uint64_t>(nearest) < count ? 1 : 0);
  }
  return absl::OkStatus();
}

absl::StatusOr<State> TorchPosition::Read() const {
  if (offsets_per_step_ == 0) return engine_->StateOn(stream_);
  TENSORAND_ASSIGN_OR_RETURN(const uint64_t count, ReadCount(*engine_));
  return State{stream_, engine_->seed, {count * offsets_per_step_}};
}

absl::Status TorchPosition::Write(const State& state, uint64_t first_offset) {
  if (offsets_per_step_ == 0) {
    const uint32_t rest = engine_->words.front();
    TENSORAND_RETURN_IF_ERROR(engine_->Take(state));
    if (IsLong(SpareOf(*engine_))) PutRest(*engine_, rest);
    return absl::OkStatus();
  }
  // Only to follow a GPU's position may it leave the counts that it holds exactly.
  const uint64_t count = state.position.offset / offsets_per_step_;
  if (count >= kLeastRounded && first_offset / offsets_per_step_ < kLeastRounded) return UsedUp();
  return WriteCount(*engine_, count);
}

}  // namespace tensorand::python
