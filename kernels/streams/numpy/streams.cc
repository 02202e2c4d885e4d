#include "kernels/streams/numpy/streams.h"

#include <array>
#include <memory>
#include <type_traits>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/sequential_rows.h"
#include "kernels/streams/numpy/calls.h"
#include "kernels/streams/numpy/integers.h"
#include "kernels/streams/numpy/poisson.h"
#include "kernels/streams/numpy/seed_sequence.h"

namespace tensorand::frameworks {
namespace {

template <typename Engine>
constexpr bool kIsLegacy = std::is_same_v<Engine, LegacyEngine>;

// The SeedSequence that may follow a saved PCG64.
template <typename Engine>
std::string_view SequenceIn(std::string_view saved) {
  return kIsLegacy<Engine> ? "" : saved.substr(std::min(saved.size(), Pcg64::kSavedBytes));
}

template <typename Engine>
absl::StatusOr<Engine> Load(std::string_view saved) {
  const std::string_view sequence = SequenceIn<Engine>(saved);
  if (!sequence.empty()) TENSORAND_RETURN_IF_ERROR(CheckSeedSequence(sequence));
  return Engine::Load(saved.substr(0, saved.size() - sequence.size()));
}

template <typename Engine>
absl::StatusOr<Engine> EngineAt(const Recipe& recipe) {
  const auto& [offset, saved] = recipe.start.position;
  TENSORAND_ASSIGN_OR_RETURN(Engine engine,
                             saved.empty() ? Engine(recipe.start.seed) : Load<Engine>(saved));
  engine.Skip(offset);
  return engine;
}

absl::Status CheckWidth(const Uniform& uniform, DType dtype) {
  return uniform.high - uniform.low > LargestFinite(dtype) ? TooWide(uniform, dtype)
                                                           : absl::OkStatus();
}

// A word that is drawn on its own counts for several that are stepped over.
constexpr int kWordsToReject = 4;

template <typename Engine>
std::unique_ptr<Sequence> OpenShuffle(const TensorSpec& tensor, const Engine& engine) {
  return std::make_unique<NumpyShuffle<Engine>>(tensor, engine);
}

Cost CostOfShuffle(const Recipe& recipe) {
  const auto elements = static_cast<double>(ElementCount(recipe.tensor.shape));
  return SequentialCost(recipe, kWordsToReject, sizeof(uint32_t) * elements);
}

absl::Status CheckShuffle(const Recipe& recipe) {
  return CheckPermutationSize(recipe, int64_t{1} << 32);
}

constexpr std::array kReals = {DType::kFloat32, DType::kFloat64};

Table GeneratorTable() {
  constexpr auto kAt = EngineAt<Pcg64>;
  return {
      CallRow<kAt, Uniform>(kReals, MakeNumpyCall, Exactly<1>, CheckWidth),
      CallRow<kAt, RandInt>({DType::kBool, kEveryIntegerDType}, MakeNumpyCall,
                            AtMost<kWordsToReject>),
      CallRow<kAt, Normal>(kReals, MakeNumpyCall, AtMost<kWordsToReject>),
      CallRow<kAt, Exponential>(kReals, MakeNumpyCall, AtMost<kWordsToReject>),
      ScalarRow<kAt, NumpyPoisson, int64_t>(AtMost<64>),
      CallRow<kAt, RawBits>(DType::kUInt64, MakeNumpyCall, Exactly<1>),
      SequenceRow<kAt, Permutation>(kEveryIntegerDType, OpenShuffle<Pcg64>, CostOfShuffle,
                                    CheckShuffle),
  };
}

Table LegacyTable() {
  constexpr auto kAt = EngineAt<LegacyEngine>;
  return {
      CallRow<kAt, Uniform>(kReals, MakeLegacyCall, Exactly<2>, CheckWidth),
      CallRow<kAt, RandInt>({DType::kBool, kEveryIntegerDType}, MakeLegacyCall,
                            AtMost<kWordsToReject>),
      CallRow<kAt, Normal>(kReals, MakeLegacyCall, AtMost<kWordsToReject>),
      CallRow<kAt, Exponential>(kReals, MakeLegacyCall, Exactly<2>),
      ScalarRow<kAt, NumpyPoisson, int64_t>(AtMost<128>),
      CallRow<kAt, RawBits>(DType::kUInt32, MakeLegacyCall, Exactly<1>),
      SequenceRow<kAt, Permutation>(kEveryIntegerDType, OpenShuffle<LegacyEngine>, CostOfShuffle,
                                    CheckShuffle),
  };
}

template <typename Engine>
class NumpyStream final : public TableStream {
  static constexpr bool kLegacy = kIsLegacy<Engine>;
  static constexpr std::string_view kName = kLegacy ? "numpy-legacy" : "numpy";

 public:
  explicit NumpyStream(Table table)
      : TableStream(
            {.name = kName, .release = "2.4", .greatest_seed = kLegacy ? UINT32_MAX : UINT64_MAX},
            std::move(table)) {}

  absl::StatusOr<State> SeedWords(const StreamId& stream,
                                  std::span<const uint32_t> words) const override {
    if (kLegacy) return Unseeded(stream, Engine(words).Save());
    // So few words are a seed like any other, with the same forks.
    if (words.size() <= 2) {
      return State{stream, words[0] | (words.size() == 2 ? uint64_t{words[1]} << 32 : 0)};
    }
    return Unseeded(stream, Engine(words).Save(), SaveSeedSequence(words));
  }

  DType DefaultDType(const Distribution& distribution) const override {
    if (std::holds_alternative<RawBits>(distribution)) return DTypeOf<typename Engine::Word>();
    const DType usual = Stream::DefaultDType(distribution);
    return usual == DType::kFloat32 ? DType::kFloat64 : usual;
  }

  absl::Status ValidatePosition(const Position& position) const override {
    return position.engine.empty() ? absl::OkStatus() : Load<Engine>(position.engine).status();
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
    if (kLegacy) return SeedTooNarrowToFork(kName);
    return Stream::Fork(parent, label);
  }

  // The seed sequence is dropped, since its count of children is as old as the position.
  absl::StatusOr<Position> SkipAhead(const Position& /*position*/) const override {
    return Position{.engine = Engine::FromEntropy().Save()};
  }

  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    TENSORAND_ASSIGN_OR_RETURN(const Engine engine, EngineAt<Engine>({.start = state}));
    return engine.Save();
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    const absl::StatusOr<Engine> engine = Load<Engine>(bytes);
    if (!engine.ok()) return Prefixed("data: ", engine.status());
    return Unseeded(stream, engine->Save(), SequenceIn<Engine>(bytes));
  }

 private:
  static void KeepSequence(const Position& before, Position& after) {
    if (SequenceIn<Engine>(after.engine).empty()) after.engine += SequenceIn<Engine>(before.engine);
  }

  // A state that has no seed gets one from its engine, so that different ones have different forks.
  State Unseeded(const StreamId& stream, const std::string& engine,
                 std::string_view sequence = "") const {
    const uint64_t seed = ChildSeed(0, engine) & traits().greatest_seed;
    return {stream, seed, {.engine = absl::StrCat(engine, sequence)}};
  }
};

}  // namespace

void RegisterNumpy(Registry& registry) {
  TableStream::Register(registry, std::make_unique<NumpyStream<Pcg64>>(GeneratorTable()));
  TableStream::Register(registry, std::make_unique<NumpyStream<LegacyEngine>>(LegacyTable()));
}

}  // namespace tensorand::frameworks
