#include "kernels/streams/paddle/thrust_cpu.h"

#include <array>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks {
namespace {

constexpr size_t kGroup = ThrustWords::kGroup;
using TileWords = std::array<uint32_t, GroupKernel::kTileGroups * kGroup>;

void ReadWords(const ThrustWords& source, const uint64_t* groups, size_t count, TileWords& words) {
  alignas(64) std::array<uint32_t, GroupKernel::kTileGroups> before;
  VectorLoop(count, [&before, source, groups](size_t i) { before[i] = source.Before(groups[i]); });
  VectorLoop(count, [&before, &words, source, groups](size_t i) {
    for (size_t j = 0; j < kGroup; ++j)
      words[i * kGroup + j] = source.Word(groups[i], before[i], j);
  });
}

template <typename S>
class ThrustKernel final : public GroupKernel {
  using Value = typename S::Value;

 public:
  ThrustKernel(const ThrustDraw& draw, const S& sampler)
      : GroupKernel({kGroup, sizeof(Value), draw.parts}), source_(draw.words), sampler_(sampler) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) TileWords words;
    ReadWords(source_, numbers, count, words);
    VectorLoop(count * kGroup, [&words, values = reinterpret_cast<Value*>(out),
                                sampler = sampler_](size_t i) { values[i] = sampler(words[i]); });
  }

  ThrustWords source_;
  S sampler_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const ThrustDraw& draw) {
  const auto make = [&]<typename S>(const S& sampler) -> std::unique_ptr<Kernel> {
    return std::make_unique<ThrustKernel<S>>(draw, sampler);
  };
  return std::visit(make, draw.sampler);
}

}  // namespace tensorand::frameworks
