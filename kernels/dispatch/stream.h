#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/region.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

// Room for a whole Mersenne Twister, and more.
inline constexpr size_t kMostSeedWords = 1024;

struct StreamTraits {
  std::string_view name;
  std::string_view release;
  // Whether the bare name means this release. No draw's numbers under that name ever change.
  bool pinned = true;
  // The key of another release, if this one has its numbers and so shares its kernels.
  std::string_view same_as;
  bool needs_geometry = false;
  bool takes_op_seed = false;
  // Whether a position is an offset alone, and draws from different offsets share no bits.
  bool counter_based = false;
  uint64_t greatest_seed = UINT64_MAX;
};

// What a draw needs of its parameters that are tensors.
enum class OperandUse : uint8_t {
  kRefused,    // each parameter must be one number
  kByElement,  // reserving needs only digests, and a selection only its own part of the values
  kWhole,      // reserving needs only digests, but any selection needs all of the values
  kInOrder,    // the values decide how far the state moves, so reserving too needs them all
};

// The reason of the refusal of digests or parts, where a draw needs all of the values.
inline constexpr std::string_view kOperandValuesNeeded = "OPERAND_VALUES_NEEDED";

// What a request adds to a state and a tensor.
struct PlanOptions {
  std::optional<int64_t> op_seed;
  // Matters only to draws that have both kinds.
  Arithmetic arithmetic = Arithmetic::kHardware;
  // The request named no dtype, so the stream's default takes the place of the tensor's.
  bool default_dtype = false;
};

// What a draw takes beyond writing its output, known before it starts.
struct Cost {
  uint64_t sequential_words = 0;  // stepped through in one pass; saturates
  uint64_t scratch_bytes = 0;     // saturates
  // If not 0, reaching any place takes no more than stepping through this many words.
  uint64_t seek_words = 0;
  // If not 0, that must also be done again after so many elements.
  uint64_t elements_per_seek = 0;

  // For Stream::Advance.
  uint64_t WordsToAdvance() const;
  // For expanding `region`, if that takes `passes` over a stream that cannot seek.
  uint64_t WordsToExpand(const Region& region, uint64_t passes) const;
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

  // What its kernels are registered under: `same_as`, NAME if it is pinned, or NAME@RELEASE.
  const std::string& key() const { return key_; }

  // The first state of a seed, read as the stream's library reads a number or a list.
  virtual absl::StatusOr<State> Seed(const StreamId& stream, uint64_t seed) const;
  virtual absl::StatusOr<State> SeedWords(const StreamId& stream,
                                          std::span<const uint32_t> words) const;

  // What the stream's library gives when it is asked for no dtype.
  virtual DType DefaultDType(const Distribution& distribution) const;

  // For a distribution and a dtype that the stream has.
  virtual OperandUse OperandUseOf(const TensorSpec& /*tensor*/) const {
    return OperandUse::kRefused;
  }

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
  // proportion to Cost::WordsToAdvance.
  virtual absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                           const StopToken& stop) const = 0;

  // Advance, which also writes the whole tensor to `out`, where the end of a draw is found only by
  // making it. Any other draw gets no position, and nothing is written.
  virtual absl::StatusOr<std::optional<Position>> AdvanceInto(const Recipe& /*recipe*/,
                                                              std::byte* /*out*/,
                                                              const StopToken& /*stop*/) const {
    return std::nullopt;
  }

  // Where a state of a counter-based stream is, once a block of `offsets` has been taken from it.
  absl::StatusOr<Position> PassBlock(const Position& position, uint64_t offsets) const;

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
