#include "kernels/streams/triton/stream.h"

#include <array>
#include <memory>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_stream.h"

namespace tensorand::frameworks::triton {
namespace {

template <typename Sampler>
class SamplerKernel final : public GroupKernel {
  using Value = typename Sampler::Value;
  static constexpr size_t kGroup = 8;

 public:
  SamplerKernel(const Counters& counters, const Sampler& sampler)
      : GroupKernel({kGroup, sizeof(Value)}), counters_(counters), sampler_(sampler) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) std::array<uint64_t, kTileGroups * kGroup> positions;
    for (size_t i = 0; i < count * kGroup; ++i) {
      positions[i] = numbers[i / kGroup] * kGroup + i % kGroup;
    }
    VectorLoop(count * kGroup, [&positions, counters = counters_, sampler = sampler_,
                                values = reinterpret_cast<Value*>(out)](size_t i) {
      values[i] = sampler(counters.At(positions[i]));
    });
  }

  Counters counters_;
  Sampler sampler_;
};

template <typename Sampler>
Launched<Draw> DrawWith(const Sampler& sampler, const Recipe& recipe, bool fourfold) {
  const uint64_t offset = recipe.start.position.offset;
  const uint64_t size = ElementCount(recipe.tensor.shape);
  return {Draw{{PhiloxKey(recipe.start.seed), offset, fourfold ? 2U : 0U}, sampler},
          offset + (fourfold ? (size + 3) / 4 : size)};
}

bool IsFourfold(const Recipe& recipe) { return recipe.start.stream.name == kFourfoldName; }

}  // namespace

Launched<Draw> DrawOf(const Uniform& /*uniform*/, const Recipe& recipe) {
  return DrawWith(UniformSampler{}, recipe, IsFourfold(recipe));
}

Launched<Draw> DrawOf(const Normal& /*normal*/, const Recipe& recipe) {
  return DrawWith(NormalSampler{}, recipe, IsFourfold(recipe));
}

// Inductor has no fourfold form of it.
Launched<Draw> DrawOf(const RandInt& randint, const Recipe& recipe) {
  const RandIntSampler sampler{static_cast<uint64_t>(randint.low),
                               absl::Int128Low64(randint.high - randint.low)};
  return DrawWith(sampler, recipe, /*fourfold=*/false);
}

absl::Status CheckUniform(const Uniform& uniform, DType /*dtype*/) {
  if (uniform.low == 0 && uniform.high == 1) return absl::OkStatus();
  return InvalidField(uniform.low != 0 ? "low" : "high", "Triton draws only from 0 to 1");
}

absl::Status CheckNormal(const Normal& normal, DType /*dtype*/) {
  if (normal.mean == 0 && normal.std == 1) return absl::OkStatus();
  return InvalidField(normal.mean != 0 ? "mean" : "std", "Triton draws only standard normals");
}

absl::Status CheckRandInt(const RandInt& randint, DType /*dtype*/) {
  if (randint.high <= INT64_MAX) return absl::OkStatus();
  return InvalidField("high", "must itself be an int64");
}

std::unique_ptr<Kernel> MakeCpuKernel(const Draw& draw) {
  const auto make = [&]<typename Sampler>(const Sampler& sampler) -> std::unique_ptr<Kernel> {
    return std::make_unique<SamplerKernel<Sampler>>(draw.counters, sampler);
  };
  return std::visit(make, draw.sampler);
}

void Register(Registry& registry) {
  for (const std::string_view name : kNames) {
    const StreamTraits traits{.name = name, .release = "3.6", .counter_based = true};
    TableStream::Register(registry, std::make_unique<GridStream>(traits, TritonTable<OnCpu>()));
  }
}

}  // namespace tensorand::frameworks::triton
