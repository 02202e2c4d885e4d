#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/base/stop_token.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

struct StreamTraits {
  std::string_view name;
  std::string_view release;  // what the bare name means, for good
  bool needs_geometry = false;
  bool takes_op_seed = false;
  bool can_fork = true;  // false where only 32 bits of the seed count
};

// What a request adds to a state and a tensor.
struct PlanOptions {
  std::optional<int64_t> op_seed;
  // Matters only to draws that have both kinds.
  Arithmetic arithmetic = Arithmetic::kPortable;
};

// What a draw takes beyond writing its output, known before it starts.
struct Cost {
  uint64_t sequential_words = 0;  // stepped through in one pass; saturates
  uint64_t scratch_bytes = 0;     // saturates
};

// The rules of one algorithm: what it accepts, and how a draw moves its state. Its values come
// from the kernels registered under its name. Thread-safe.
class Stream {
 public:
  explicit Stream(StreamTraits traits) : traits_(traits) {}
  virtual ~Stream() = default;

  const StreamTraits& traits() const { return traits_; }

  // Refuses a position that the stream cannot be in.
  virtual absl::Status ValidatePosition(const Position& position) const = 0;

  // Settles op seeds, entropy and arithmetic in `recipe`, which holds the state and a tensor that
  // has passed the common checks. Must be quick.
  virtual absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const;

  // Refuses what the stream cannot honour in a recipe that has passed the common checks. The
  // recipe may come from anywhere; a kernel can be made for any that passes.
  virtual absl::Status Validate(const Recipe& recipe) const = 0;

  virtual Cost CostOf(const Recipe& /*recipe*/) const { return {}; }

  // Where `state` is after the draw that `recipe`, planned from it, describes. Takes time in
  // proportion to Cost::sequential_words.
  virtual absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                           const StopToken& stop) const = 0;

  // A position a long and random way beyond `position`, for a state restored from a backup.
  virtual absl::StatusOr<Position> SkipAhead(const Position& position) const = 0;

  // The framework's own state bytes, for streams whose framework has them.
  virtual absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const;
  virtual absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                                     std::string_view bytes) const;

 private:
  StreamTraits traits_;
};

}  // namespace tensorand
