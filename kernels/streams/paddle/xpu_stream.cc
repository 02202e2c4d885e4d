#include "kernels/streams/paddle/xpu_stream.h"

#include <memory>
#include <variant>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/errors.h"
#include "kernels/streams/native/cpu_kernel.h"
#include "kernels/streams/native/stream.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/twister_stream.h"

namespace tensorand::frameworks {
namespace {

class PaddleXpuStream final : public PaddleTwisterStream {
 public:
  PaddleXpuStream() : PaddleTwisterStream(kPaddleXpu, PaddleXpuTable<OnCpu>()) {}

  // Finding the key steps through the offset, and making a kernel must be quick.
  absl::Status ValidatePosition(const Position& position) const override {
    constexpr uint64_t kLongestOffset = uint64_t{1} << 20;
    if (position.offset > kLongestOffset) {
      return InvalidField("offset", kPaddleXpu, " passes over at most ", kLongestOffset, " draws");
    }
    return PaddleTwisterStream::ValidatePosition(position);
  }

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

// A valid recipe's op seed, or else the next word of its generator.
uint64_t KeyOf(const Recipe& recipe) {
  uint64_t key = recipe.start.seed;
  if (!recipe.op_seeded) PaddleTwisterStream::EngineOf(recipe).value().Fill(&key, 1);
  return key;
}

}  // namespace

XpuRealDraw XpuRealDrawOf(const Uniform& /*uniform*/, const Recipe& recipe) {
  return {{.start = {.seed = KeyOf(recipe)}, .tensor = recipe.tensor}};
}

XpuComplexDraw XpuComplexDrawOf(const Uniform& uniform, const Recipe& recipe) {
  const uint64_t key = KeyOf(recipe);
  return {{PhiloxKey(key), PhiloxKey(key + 1)}, native::MakeUniformSampler<float>(uniform)};
}

std::unique_ptr<Kernel> MakeCpuKernel(const XpuRealDraw& draw) {
  return native::MakeCpuKernel(draw.native);
}

std::unique_ptr<Kernel> MakeCpuKernel(const XpuComplexDraw& draw) {
  return std::make_unique<ComplexKernel>(draw);
}

absl::Status CheckXpuUniform(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  TENSORAND_RETURN_IF_ERROR(
      CheckPaddleUniform(std::get<Uniform>(tensor.distribution), tensor.dtype));
  return native::CheckSampler(tensor);
}

void RegisterPaddleXpu(Registry& registry) {
  TableStream::Register(registry, std::make_unique<PaddleXpuStream>());
}

}  // namespace tensorand::frameworks
