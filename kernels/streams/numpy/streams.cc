#include "kernels/streams/numpy/streams.h"

#include <memory>
#include <type_traits>

#include "kernels/base/errors.h"
#include "kernels/streams/numpy/calls.h"
#include "kernels/streams/numpy/integers.h"
#include "kernels/streams/numpy/seed_sequence.h"

namespace tensorand::frameworks {
namespace {

constexpr int64_t kLongestPermutation = int64_t{1} << 32;

template <typename Engine>
class NumpyStream final : public Stream {
  static constexpr bool kLegacy = std::is_same_v<Engine, LegacyEngine>;
  static constexpr std::string_view kName = kLegacy ? "numpy-legacy" : "numpy";

 public:
  NumpyStream()
      : Stream(
            {.name = kName, .release = "2.4", .greatest_seed = kLegacy ? UINT32_MAX : UINT64_MAX}) {
  }

  static void Register(Registry& registry) {
    registry.AddStream(std::make_unique<NumpyStream>());
    const auto make = [](const Recipe& recipe) {
      return MakeSequentialKernel(recipe, Open, CostOfDraw(recipe));
    };
    const auto add = [&](std::string_view distribution, const auto&... dtypes) {
      registry.AddKernels(kName, distribution, JoinDTypes(dtypes...), kCpuBackend, make);
    };
    for (const std::string_view real : {Uniform::kName, Normal::kName, Exponential::kName}) {
      add(real, std::array{DType::kFloat32, DType::kFloat64});
    }
    add(RandInt::kName, std::array{DType::kBool}, kEveryIntegerDType);
    add(Permutation::kName, kEveryIntegerDType);
    add(RawBits::kName, std::array{DTypeOf<typename Engine::Word>()});
  }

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
    return position.engine.empty() ? absl::OkStatus() : Load(position.engine).status();
  }

  absl::Status Validate(const Recipe& recipe) const override {
    const TensorSpec& tensor = recipe.tensor;
    const auto* uniform = std::get_if<Uniform>(&tensor.distribution);
    if (uniform != nullptr && uniform->high - uniform->low > LargestFinite(tensor.dtype)) {
      return TooWide(*uniform, tensor.dtype);
    }
    if (std::holds_alternative<Permutation>(tensor.distribution)) {
      TENSORAND_RETURN_IF_ERROR(CheckPermutationSize(recipe, kLongestPermutation));
    }
    return CheckPortable(recipe);
  }

  Cost CostOf(const Recipe& recipe) const override { return CostOfDraw(recipe); }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override {
    TENSORAND_ASSIGN_OR_RETURN(Position after,
                               AdvanceInOrder(state, recipe, Open, CostOfDraw(recipe), stop));
    if (SequenceIn(after.engine).empty()) after.engine += SequenceIn(state.position.engine);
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
    TENSORAND_ASSIGN_OR_RETURN(const Engine engine, EngineAt(state));
    return engine.Save();
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    const absl::StatusOr<Engine> engine = Load(bytes);
    if (!engine.ok()) return Prefixed("data: ", engine.status());
    return Unseeded(stream, engine->Save(), SequenceIn(bytes));
  }

 private:
  // A state that has no seed gets one from its engine, so that different ones have different forks.
  State Unseeded(const StreamId& stream, const std::string& engine,
                 std::string_view sequence = "") const {
    const uint64_t seed = ChildSeed(0, engine) & traits().greatest_seed;
    return {stream, seed, {.engine = absl::StrCat(engine, sequence)}};
  }

  // The SeedSequence that may follow a saved PCG64.
  static std::string_view SequenceIn(std::string_view saved) {
    return kLegacy ? "" : saved.substr(std::min(saved.size(), Pcg64::kSavedBytes));
  }

  static absl::StatusOr<Engine> Load(std::string_view saved) {
    const std::string_view sequence = SequenceIn(saved);
    if (!sequence.empty()) TENSORAND_RETURN_IF_ERROR(CheckSeedSequence(sequence));
    return Engine::Load(saved.substr(0, saved.size() - sequence.size()));
  }

  static absl::StatusOr<Engine> EngineAt(const State& state) {
    const auto& [offset, saved] = state.position;
    TENSORAND_ASSIGN_OR_RETURN(Engine engine, saved.empty() ? Engine(state.seed) : Load(saved));
    engine.Skip(offset);
    return engine;
  }

  static absl::StatusOr<std::unique_ptr<Sequence>> Open(const Recipe& recipe,
                                                        const StopToken& /*stop*/) {
    TENSORAND_ASSIGN_OR_RETURN(const Engine engine, EngineAt(recipe.start));
    if (std::holds_alternative<Permutation>(recipe.tensor.distribution)) {
      return std::make_unique<NumpyShuffle<Engine>>(recipe.tensor, engine);
    }
    return std::make_unique<CallSequence<Engine>>(engine, MakeNumpyCall(recipe.tensor, engine));
  }

  static Cost CostOfDraw(const Recipe& recipe) {
    const std::string_view name = Name(recipe.tensor.distribution);
    // A word that is drawn on its own counts for several that are stepped over.
    constexpr double kWordsToReject = 4;
    if (name == RawBits::kName) return SeekingCost(recipe, 1);
    if (name == Uniform::kName || (kLegacy && name == Exponential::kName)) {
      return SeekingCost(recipe, kLegacy ? 2 : 1);
    }
    const auto elements = static_cast<double>(ElementCount(recipe.tensor.shape));
    return SequentialCost(recipe, kWordsToReject, name == Permutation::kName ? 4 * elements : 0);
  }
};

}  // namespace

void RegisterNumpy(Registry& registry) {
  NumpyStream<Pcg64>::Register(registry);
  NumpyStream<LegacyEngine>::Register(registry);
}

}  // namespace tensorand::frameworks
