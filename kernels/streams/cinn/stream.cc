#include "kernels/streams/cinn/stream.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <variant>

#include "kernels/base/entropy.h"
#include "kernels/streams/engines/minstd.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/engines/sequential_rows.h"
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

absl::StatusOr<Engine> EngineAt(const Recipe& recipe) { return Engine(recipe.start.seed); }

FrameworkCall<Engine> MakeCall(const Uniform& /*uniform*/, DType /*dtype*/) {
  return CallOf<Engine>(UniformSampler{});
}

FrameworkCall<Engine> MakeCall(const RandInt& randint, DType dtype) {
  if (dtype == DType::kInt32) return RandIntCall<int32_t>{randint.low, RangeOf(randint)};
  return RandIntCall<float>{randint.low, RangeOf(randint)};
}

absl::Status CheckUniform(const Uniform& uniform, DType /*dtype*/) {
  if (uniform.low == 0 && uniform.high == 1) return absl::OkStatus();
  return InvalidField(uniform.low != 0 ? "low" : "high", "cinn's uniform is only from 0 to 1");
}

absl::Status CheckRandInt(const RandInt& randint, DType /*dtype*/) {
  return CheckIntBounds(randint, "CINN");
}

// A rejected word at most doubles the work, and so does a second digit.
Cost CostOfRandInt(const Recipe& recipe) {
  const uint64_t range = RangeOf(std::get<RandInt>(recipe.tensor.distribution));
  return SequentialCost(recipe, range > Engine::kOutcomes ? 4 : 2);
}

Table CinnTable() {
  return {
      CallRow<EngineAt, Uniform>(DType::kFloat32, MakeCall, AtMost<1>, CheckUniform),
      CallRow<EngineAt, RandInt>({DType::kInt32, DType::kFloat32}, MakeCall, CostOfRandInt,
                                 CheckRandInt),
  };
}

class CinnStream final : public TableStream {
 public:
  CinnStream()
      : TableStream({.name = kName, .release = kPaddleRelease, .takes_op_seed = true},
                    CinnTable()) {}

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
    if (!recipe.op_seeded) return InvalidField("op_seeded", "every cinn draw has its own seed");
    TENSORAND_RETURN_IF_ERROR(CheckOpSeeded(recipe));
    return TableStream::Validate(recipe);
  }

  absl::StatusOr<State> Fork(const State& /*parent*/, std::string_view /*label*/) const override {
    return SeedTooNarrowToFork(kName);
  }

  absl::StatusOr<Position> SkipAhead(const Position& position) const override { return position; }
};

}  // namespace

void RegisterCinn(Registry& registry) {
  TableStream::Register(registry, std::make_unique<CinnStream>());
}

}  // namespace tensorand::frameworks
