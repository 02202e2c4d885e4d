#include "kernels/streams/numpy/streams.h"

#include <memory>
#include <type_traits>

#include "kernels/base/errors.h"
#include "kernels/streams/numpy/calls.h"
#include "kernels/streams/numpy/integers.h"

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

  absl::Status ValidatePosition(const Position& position) const override {
    return position.engine.empty() ? absl::OkStatus() : Engine::Load(position.engine).status();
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
    return AdvanceInOrder(state, recipe, Open, CostOfDraw(recipe), stop);
  }

  absl::StatusOr<State> Fork(const State& parent, std::string_view label) const override {
    if (kLegacy) return SeedTooNarrowToFork(kName);
    return Stream::Fork(parent, label);
  }

  absl::StatusOr<Position> SkipAhead(const Position& /*position*/) const override {
    return Position{.engine = Engine::FromEntropy().Save()};
  }

  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    TENSORAND_ASSIGN_OR_RETURN(const Engine engine, EngineAt(state));
    return engine.Save();
  }

  // NumPy's state has no seed. One is made from it, so that different states have different forks.
  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    const absl::StatusOr<Engine> engine = Engine::Load(bytes);
    if (!engine.ok()) return Prefixed("data: ", engine.status());
    std::string saved = engine->Save();
    const uint64_t seed = ChildSeed(0, saved) & traits().greatest_seed;
    return State{stream, seed, {.engine = std::move(saved)}};
  }

 private:
  static absl::StatusOr<Engine> EngineAt(const State& state) {
    const auto& [offset, saved] = state.position;
    TENSORAND_ASSIGN_OR_RETURN(Engine engine,
                               saved.empty() ? Engine(state.seed) : Engine::Load(saved));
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
