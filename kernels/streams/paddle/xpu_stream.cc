#include "kernels/streams/paddle/xpu_stream.h"

#include <memory>
#include <variant>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/errors.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/native/cpu_kernel.h"
#include "kernels/streams/native/stream.h"
#include "kernels/streams/paddle/twister_stream.h"

namespace tensorand::frameworks {
namespace {

class PaddleXpuStream final : public PaddleTwisterStream {
 public:
  PaddleXpuStream() : PaddleTwisterStream(kPaddleXpu) {}

  // Finding the key steps through the offset, and making a kernel must be quick.
  absl::Status ValidatePosition(const Position& position) const override {
    constexpr uint64_t kLongestOffset = uint64_t{1} << 20;
    if (position.offset > kLongestOffset) {
      return InvalidField("offset", kPaddleXpu, " passes over at most ", kLongestOffset, " draws");
    }
    return PaddleTwisterStream::ValidatePosition(position);
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(PaddleTwisterStream::Validate(recipe));
    return native::CheckSampler(recipe.tensor);
  }

  Cost CostOf(const Recipe& recipe) const override { return SequentialCost(recipe, 0); }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& /*stop*/) const override {
    if (recipe.op_seeded || ElementCount(recipe.tensor.shape) == 0) return state.position;
    TENSORAND_ASSIGN_OR_RETURN(Twister64 engine, EngineOf(recipe));
    engine.Skip(1);
    return Position{.engine = engine.Save()};
  }
};

class ComplexKernel final : public GroupKernel {
  static constexpr size_t kBlockWords = 4;

 public:
  explicit ComplexKernel(const XpuComplexDraw& draw)
      : GroupKernel({.group_size = 2 * kBlockWords, .scalar_size = sizeof(float), .parts = 2}),
        draw_(draw) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) std::array<std::array<uint32_t, kTileGroups * kBlockWords>, 2> words;
    for (const size_t part : {0, 1}) {
      PhiloxBlocks(draw_.keys[part], numbers, uint64_t{0}, count, words[part].data());
    }
    VectorLoop(count * kBlockWords,
               [&words, values = reinterpret_cast<float*>(out), sampler = draw_.sampler](size_t i) {
                 sampler(&words[0][i], values + 2 * i);
                 sampler(&words[1][i], values + 2 * i + 1);
               });
  }

  XpuComplexDraw draw_;
};

}  // namespace

uint64_t PaddleXpuKey(const Recipe& recipe) {
  uint64_t key = recipe.start.seed;
  if (!recipe.op_seeded) PaddleTwisterStream::EngineOf(recipe).value().Fill(&key, 1);
  return key;
}

XpuComplexDraw PaddleXpuComplexDraw(const Recipe& recipe) {
  const uint64_t key = PaddleXpuKey(recipe);
  return {{PhiloxKey(key), PhiloxKey(key + 1)},
          native::MakeUniformSampler<float>(std::get<Uniform>(recipe.tensor.distribution))};
}

Recipe PaddleXpuAsNative(const Recipe& recipe) {
  return {.start = {.seed = PaddleXpuKey(recipe)}, .tensor = recipe.tensor};
}

void RegisterPaddleXpu(Registry& registry) {
  registry.AddStream(std::make_unique<PaddleXpuStream>());
  const auto make = [](const Recipe& recipe) -> std::unique_ptr<Kernel> {
    if (!IsComplex(recipe.tensor.dtype)) return native::MakeCpuKernel(PaddleXpuAsNative(recipe));
    return std::make_unique<ComplexKernel>(PaddleXpuComplexDraw(recipe));
  };
  registry.AddKernels(kPaddleXpu, Uniform::kName, kPaddleXpuDTypes, kCpuBackend, make);
}

}  // namespace tensorand::frameworks
