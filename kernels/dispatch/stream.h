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
  std::string_view release;
  // Whether the bare name means this release. It is the first that was added, for good.
  bool pinned = true;
  bool needs_geometry = false;
  bool takes_op_seed = false;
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

// The first 8 bytes, little-endian, of SHA-256 over the seed's 8 little-endian bytes and the label.
uint64_t ChildSeed(uint64_t seed, std::string_view label);

// The rules of one algorithm: what it accepts, and how a draw moves its state. Its values come
// from the kernels registered under its key. Thread-safe.
class Stream {
 public:
  explicit Stream(StreamTraits traits);
  virtual ~Stream() = default;

  const StreamTraits& traits() const { return traits_; }

  // What its kernels are registered under: NAME if it is pinned, and otherwise NAME@RELEASE.
  const std::string& key() const { return key_; }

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

  // The first state of `parent`'s child with this label. Unless overridden, that is the beginning
  // of the seed ChildSeed(parent.seed, label). A stream whose identity is wider than a seed keeps
  // the rest in Position::engine, and may read the part of it that no draw moves.
  virtual absl::StatusOr<State> Fork(const State& parent, std::string_view label) const;

  // A position a long and random way beyond `position`, for a state restored from a backup.
  virtual absl::StatusOr<Position> SkipAhead(const Position& position) const = 0;

  // The framework's own state bytes, for streams whose framework has them.
  virtual absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const;
  virtual absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                                     std::string_view bytes) const;

 private:
  StreamTraits traits_;
  std::string key_;
};

}  // namespace tensorand
