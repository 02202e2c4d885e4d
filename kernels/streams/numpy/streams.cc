#include "kernels/streams/numpy/streams.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "kernels/streams/engines/rules.h"
#include "kernels/streams/numpy/engine_at.h"
#include "kernels/streams/numpy/seed_sequence.h"
#include "kernels/streams/numpy/tables.h"

namespace tensorand::frameworks {
namespace {

// Of at most two words, the lowest first.
uint64_t NumberOf(std::span<const uint32_t> words) {
  return words[0] | (words.size() == 2 ? uint64_t{words[1]} << 32 : 0);
}

template <typename Engine, absl::StatusOr<Engine> (*kEngineAt)(const Recipe&)>
class EngineStream : public TableStream {
 public:
  using TableStream::TableStream;

  DType DefaultDType(const Distribution& distribution) const override {
    if (std::holds_alternative<RawBits>(distribution)) return DTypeOf<typename Engine::Word>();
    const DType usual = Stream::DefaultDType(distribution);
    return usual == DType::kFloat32 ? DType::kFloat64 : usual;
  }

  // A seed sequence is dropped, since its count of children is as old as the position.
  absl::StatusOr<Position> SkipAhead(const Position& /*position*/) const override {
    return Position{.engine = Engine::FromEntropy().Save()};
  }

  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    TENSORAND_ASSIGN_OR_RETURN(const Engine engine, kEngineAt({.start = state}));
    return engine.Save();
  }

 protected:
  // A state that has no seed gets one from its engine, so that different ones have different forks.
  State Unseeded(const StreamId& stream, const Engine& engine,
                 std::string_view sequence = "") const {
    const std::string saved = engine.Save();
    const uint64_t seed = ChildSeed(0, saved) & traits().greatest_seed;
    return {stream, seed, {.engine = absl::StrCat(saved, sequence)}};
  }
};

class GeneratorStream final : public EngineStream<Pcg64, GeneratorAt> {
 public:
  using EngineStream::EngineStream;

  absl::StatusOr<State> SeedWords(const StreamId& stream,
                                  std::span<const uint32_t> words) const override {
    // So few words are a seed like any other, with the same forks.
    if (words.size() <= 2) return State{stream, NumberOf(words)};
    const SeedSequence sequence{{words.begin(), words.end()}};
    return Unseeded(stream, sequence.Engine(), sequence.Save());
  }

  absl::Status ValidatePosition(const Position& position) const override {
    return position.engine.empty() ? absl::OkStatus() : Load(position.engine).status();
  }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override {
    TENSORAND_ASSIGN_OR_RETURN(Position after, TableStream::Advance(state, recipe, stop));
    KeepSequence(state.position, after);
    return after;
  }

  absl::StatusOr<std::optional<Position>> AdvanceInto(const Recipe& recipe, std::byte* out,
                                                      const StopToken& stop) const override {
    TENSORAND_ASSIGN_OR_RETURN(auto after, TableStream::AdvanceInto(recipe, out, stop));
    if (after) KeepSequence(recipe.start.position, *after);
    return after;
  }

  absl::StatusOr<State> Fork(const State& parent, std::string_view label) const override {
    std::string_view number = label;
    if (!absl::ConsumePrefix(&number, "spawn:")) return Stream::Fork(parent, label);
    uint32_t index = 0;
    if (!absl::SimpleAtoi(number, &index) || absl::StrCat(index) != number) {
      return InvalidField("label", Quoted(label),
                          " needs a child's number below 2^32, as in spawn:0");
    }
    TENSORAND_ASSIGN_OR_RETURN(const SeedSequence sequence, SequenceOf(parent));
    const SeedSequence child = sequence.Child(index);
    State state = Unseeded(parent.stream, child.Engine(), child.Save());
    TENSORAND_RETURN_IF_ERROR(ValidatePosition(state.position));
    return state;
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    const absl::StatusOr<Pcg64> engine = Load(bytes);
    if (!engine.ok()) return Prefixed("data: ", engine.status());
    return Unseeded(stream, *engine, SequenceIn(bytes));
  }

 private:
  // The SeedSequence that may follow a saved PCG64.
  static std::string_view SequenceIn(std::string_view saved) {
    return saved.substr(std::min(saved.size(), Pcg64::kSavedBytes));
  }

  static absl::StatusOr<Pcg64> Load(std::string_view saved) {
    const std::string_view sequence = SequenceIn(saved);
    if (!sequence.empty()) TENSORAND_RETURN_IF_ERROR(SeedSequence::Load(sequence).status());
    return Pcg64::Load(saved.substr(0, Pcg64::kSavedBytes));
  }

  static void KeepSequence(const Position& before, Position& after) {
    if (SequenceIn(after.engine).empty()) after.engine += SequenceIn(before.engine);
  }

  static absl::StatusOr<SeedSequence> SequenceOf(const State& state) {
    const std::string_view saved = SequenceIn(state.position.engine);
    if (!saved.empty()) return SeedSequence::Load(saved);
    SeedSequence sequence{{static_cast<uint32_t>(state.seed)}};
    if (state.seed > UINT32_MAX) sequence.entropy.push_back(state.seed >> 32);
    TENSORAND_ASSIGN_OR_RETURN(const Pcg64 engine, GeneratorAt({.start = state}));
    if (engine.IsOnCycleOf(sequence.Engine())) return sequence;
    return FieldError(absl::StatusCode::kFailedPrecondition, "label",
                      "this state has no seed sequence to spawn from, as it came from a bare ",
                      "bit_generator.state or has skipped ahead; any other label forks it");
  }
};

class TwisterStream : public EngineStream<LegacyEngine, TwisterAt> {
 public:
  using EngineStream::EngineStream;

  absl::Status ValidatePosition(const Position& position) const override {
    return position.engine.empty() ? absl::OkStatus()
                                   : LegacyEngine::Load(position.engine).status();
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    const absl::StatusOr<LegacyEngine> engine = LegacyEngine::Load(bytes);
    if (!engine.ok()) return Prefixed("data: ", engine.status());
    return Unseeded(stream, *engine);
  }
};

class RandomStateStream final : public TwisterStream {
 public:
  using TwisterStream::TwisterStream;

  absl::StatusOr<State> SeedWords(const StreamId& stream,
                                  std::span<const uint32_t> words) const override {
    return Unseeded(stream, LegacyEngine(words));
  }

  absl::StatusOr<State> Fork(const State& /*parent*/, std::string_view /*label*/) const override {
    return SeedTooNarrowToFork(traits().name);
  }
};

class PythonStream final : public TwisterStream {
 public:
  using TwisterStream::TwisterStream;

  // They are an integer's, so zeros at the top are no part of it.
  absl::StatusOr<State> SeedWords(const StreamId& stream,
                                  std::span<const uint32_t> words) const override {
    while (words.size() > 2 && words.back() == 0) words = words.first(words.size() - 1);
    return words.size() <= 2 ? State{stream, NumberOf(words)}
                             : Unseeded(stream, LegacyEngine(words));
  }
};

template <typename S>
void RegisterReleases(Registry& registry, StreamTraits traits, Table (*table_of)(NumpyRelease)) {
  traits.release = "2.5";
  TableStream::Register(registry, std::make_unique<S>(traits, table_of(NumpyRelease::k25)));
  traits.release = "2.4";
  traits.pinned = false;
  TableStream::Register(registry, std::make_unique<S>(traits, table_of(NumpyRelease::k24)));
}

}  // namespace

void RegisterNumpyAndPython(Registry& registry) {
  RegisterReleases<GeneratorStream>(registry, {.name = "numpy"}, GeneratorTable);
  RegisterReleases<RandomStateStream>(
      registry, {.name = "numpy-legacy", .greatest_seed = UINT32_MAX}, RandomStateTable);
  const StreamTraits python = {.name = kPython, .release = "3.13"};
  TableStream::Register(registry, std::make_unique<PythonStream>(python, PythonTable()));
}

}  // namespace tensorand::frameworks
