#include "kernels/streams/cinn/stream.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <variant>

#include "kernels/base/entropy.h"
#include "kernels/streams/engines/minstd.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/paddle/rules.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "cinn";
constexpr int64_t kEntropySeed = -1;

// Gives each of its words less one, so that they count from 0 up to kOutcomes - 1.
class Engine {
 public:
  using Word = uint32_t;
  static constexpr uint32_t kOutcomes = kMinstdModulus - 1;

  explicit Engine(uint64_t seed) : last_(MinstdSeed(seed)) {}

  // `count` is at most kLongestTile, here and in Skip.
  void Fill(Word* out, size_t count) {
    VectorLoop(count,
               [out, last = last_](size_t i) { out[i] = MinstdProduct(last, kPowers[i + 1]) - 1; });
    Skip(count);
  }

  void Skip(size_t count) { last_ = MinstdProduct(last_, kPowers[count]); }

  Word Next() {
    Skip(1);
    return last_ - 1;
  }

  // It lasts for one call, so no state keeps it.
  static std::string Save() { return {}; }

 private:
  static constexpr std::array<uint32_t, kLongestTile + 1> kPowers = [] {
    std::array<uint32_t, kLongestTile + 1> powers = {1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = MinstdProduct(powers[i - 1], 16807);
    return powers;
  }();

  uint32_t last_;
};

struct UniformSampler {
  using Value = float;
  static constexpr int kWords = 1;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = std::min(static_cast<float>(static_cast<int32_t>(words[0])) * 0x1p-31F, 1 - 0x1p-24F);
  }
};

// One of `range` integers from 0. A range that one word cannot cover takes a second as its high
// digit.
uint64_t DrawBelow(uint64_t range, Engine& engine) {
  constexpr uint64_t kOutcomes = Engine::kOutcomes;
  if (range > kOutcomes) {
    uint64_t drawn = range;
    while (drawn >= range) {
      drawn = kOutcomes * DrawBelow((range - 1) / kOutcomes + 1, engine);
      drawn += engine.Next();
    }
    return drawn;
  }
  if (range == kOutcomes) return engine.Next();
  const auto bucket = static_cast<uint32_t>((kOutcomes - 1) / range);
  uint32_t word = engine.Next();
  while (word >= bucket * range) word = engine.Next();
  return word / bucket;
}

template <typename T>
struct RandIntCall {
  int64_t low;
  uint64_t range;

  void operator()(Engine& engine, size_t count, std::byte* out) const {
    Engine local = engine;  // cannot alias the output, so it stays in a register
    for (size_t i = 0; i < count; ++i) {
      const int64_t value = low + static_cast<int64_t>(DrawBelow(range, local));
      if (out != nullptr) reinterpret_cast<T*>(out)[i] = static_cast<T>(value);
    }
    engine = local;
  }
};

FrameworkCall<Engine> CallFor(const TensorSpec& tensor) {
  const auto* randint = std::get_if<RandInt>(&tensor.distribution);
  if (randint == nullptr) return CallOf<Engine>(UniformSampler{});
  if (tensor.dtype == DType::kInt32) return RandIntCall<int32_t>{randint->low, RangeOf(*randint)};
  return RandIntCall<float>{randint->low, RangeOf(*randint)};
}

absl::StatusOr<std::unique_ptr<Sequence>> Open(const Recipe& recipe, const StopToken& /*stop*/) {
  return std::make_unique<CallSequence<Engine>>(Engine(recipe.start.seed), CallFor(recipe.tensor));
}

class CinnStream final : public Stream {
 public:
  CinnStream() : Stream({.name = kName, .release = kPaddleRelease, .takes_op_seed = true}) {}

  DType DefaultDType(const Distribution& distribution) const override {
    return std::holds_alternative<RandInt>(distribution) ? DType::kInt32 : DType::kFloat32;
  }

  absl::Status ValidatePosition(const Position& position) const override {
    if (position == Position{}) return absl::OkStatus();
    return InvalidField("offset", "cinn starts afresh for every draw, so it has no position");
  }

  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override {
    const int64_t op_seed = options.op_seed.value_or(kEntropySeed);
    return UseOpSeed(op_seed == kEntropySeed ? MinstdSeed(SystemEntropy()) : op_seed, recipe);
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(CheckPortable(recipe));
    if (!recipe.op_seeded) return InvalidField("op_seeded", "every cinn draw has its own seed");
    TENSORAND_RETURN_IF_ERROR(CheckOpSeeded(recipe));
    if (const auto* randint = std::get_if<RandInt>(&recipe.tensor.distribution)) {
      return CheckIntBounds(*randint, "CINN");
    }
    const auto [low, high] = std::get<Uniform>(recipe.tensor.distribution);
    if (low == 0 && high == 1) return absl::OkStatus();
    return InvalidField(low != 0 ? "low" : "high", "cinn's uniform is only from 0 to 1");
  }

  // A rejected word at most doubles the work, and so does a second digit.
  Cost CostOf(const Recipe& recipe) const override {
    const auto* randint = std::get_if<RandInt>(&recipe.tensor.distribution);
    if (randint == nullptr) return SequentialCost(recipe, 1);
    return SequentialCost(recipe, RangeOf(*randint) > Engine::kOutcomes ? 4 : 2);
  }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& /*recipe*/,
                                   const StopToken& /*stop*/) const override {
    return state.position;
  }

  absl::StatusOr<State> Fork(const State& /*parent*/, std::string_view /*label*/) const override {
    return SeedTooNarrowToFork(kName);
  }

  absl::StatusOr<Position> SkipAhead(const Position& position) const override { return position; }
};

}  // namespace

void RegisterCinn(Registry& registry) {
  registry.AddStream(std::make_unique<CinnStream>());
  const auto make = [](const Recipe& recipe) { return MakeSequentialKernel(recipe, Open); };
  registry.AddKernels(kName, Uniform::kName, std::array{DType::kFloat32}, kCpuBackend, make);
  registry.AddKernels(kName, RandInt::kName, std::array{DType::kInt32, DType::kFloat32},
                      kCpuBackend, make);
}

}  // namespace tensorand::frameworks
