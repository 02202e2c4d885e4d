#include "kernels/streams/jax/stream.h"

#include <cstring>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/streams/jax/cpu_kernel.h"
#include "kernels/streams/jax/draws.h"

namespace tensorand::frameworks {
namespace {

constexpr uint64_t kOffsets = uint64_t{1} << 48;

absl::StatusOr<Position> Moved(const Position& position, uint64_t draws) {
  if (position.offset + draws < kOffsets) return Position{position.offset + draws};
  return FieldError(absl::StatusCode::kOutOfRange, "offset", "the state has used up its ", kOffsets,
                    " draws; seed or fork it");
}

class JaxStream final : public TableStream {
 public:
  JaxStream()
      : TableStream({.name = jax::kName, .release = "0.10", .counter_based = true},
                    jax::JaxTable<OnCpu>()) {}

  absl::StatusOr<State> Seed(const StreamId& stream, uint64_t seed) const override {
    const jax::Key key = jax::Key::Of(seed);
    if (key.high == 0) return State{stream, seed};
    return InvalidField(
        "seed", "JAX reads a negative seed, or one above 32 bits, in two ways; give ", key.low,
        " for its default, or the key [", key.high, ", ", key.low, "] for jax_enable_x64");
  }

  absl::StatusOr<State> SeedWords(const StreamId& stream,
                                  std::span<const uint32_t> words) const override {
    if (words.size() == 2) return State{stream, jax::Key{words[0], words[1]}.Joined()};
    return InvalidField("seed", "a jax key has 2 words, not ", words.size());
  }

  DType DefaultDType(const Distribution& distribution) const override {
    if (std::holds_alternative<RawBits>(distribution)) return DType::kUInt32;
    const DType usual = Stream::DefaultDType(distribution);
    return usual == DType::kInt64 ? DType::kInt32 : usual;
  }

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset >= kOffsets) return InvalidField("offset", "must be below ", kOffsets);
    return position.engine.empty() ? absl::OkStatus()
                                   : InvalidField("engine", "a jax state has none");
  }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& /*stop*/) const override {
    return Moved(state.position, ElementCount(recipe.tensor.shape) > 0 ? 1 : 0);
  }

  // A label that is a 32-bit number in plain decimal is jax.random.fold_in.
  absl::StatusOr<State> Fork(const State& parent, std::string_view label) const override {
    uint32_t data = 0;
    if (!absl::SimpleAtoi(label, &data) || absl::StrCat(data) != label)
      return Stream::Fork(parent, label);
    return State{parent.stream, jax::FoldIn(jax::Key::Of(parent.seed), data).Joined()};
  }

  absl::StatusOr<Position> SkipAhead(const Position& position) const override {
    constexpr uint64_t kLeastSkip = uint64_t{1} << 40;
    return Moved(position, kLeastSkip + SystemEntropy() % kLeastSkip);
  }

  // The bytes of jax.random.key_data, for the key of the next draw.
  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    const jax::Key key = jax::NextKey(state);
    return std::string(reinterpret_cast<const char*>(&key), sizeof key);
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    jax::Key key{};
    if (bytes.size() != sizeof key) {
      return InvalidField("data", "has ", bytes.size(), " bytes, but a threefry key has ",
                          sizeof key);
    }
    std::memcpy(&key, bytes.data(), sizeof key);
    return State{stream, key.Joined()};
  }
};

}  // namespace

void RegisterJax(Registry& registry) {
  TableStream::Register(registry, std::make_unique<JaxStream>());
}

}  // namespace tensorand::frameworks
