#include "kernels/streams/torch/cuda_draws.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

uint64_t CeilingOf(uint64_t over, uint64_t under) { return (over + under - 1) / under; }

template <typename Sampler>
Sampler MaskSampler(float p, DType dtype) {
  const ElementBytes one = EncodeElement(dtype, 1).value_or(ElementBytes{});
  return VisitWidth(dtype, [&]<typename Bits>(Bits one_bits) -> Sampler {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return GridBernoulli<Bits>{p, one_bits};
  });
}

// The launch of PyTorch's usual kernel.
TorchCudaDraw OnGrid(const GridSampler& sampler, const Recipe& recipe) {
  const uint64_t parts = PartsOf(recipe.tensor.dtype);
  GridRules rules = GridStream::RulesOf(recipe);
  rules.size *= parts;
  rules.counted_lanes = std::visit([]<typename S>(const S&) { return kLanesOf<S>; }, sampler);
  // The place of a launch's last byte, plus one, must fit an int.
  const uint64_t value_size = SizeOf(recipe.tensor.dtype) / parts;
  rules.longest_launch = (std::numeric_limits<int32_t>::max() - 1) / value_size + 1;
  const Grid grid(rules);
  return {GridDraw{grid, sampler, parts}, grid.OffsetAt(1)};
}

}  // namespace

TorchCudaDraw TorchCudaDrawOf(const Uniform& uniform, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    const Wide<T> low = Rounded<T>(uniform.low);
    const Wide<T> high = Rounded<T>(uniform.high);
    const Interval<T> interval{.low = low, .width = Rounded<T>(high - low), .wrapped_value = high};
    return OnGrid(GridUniform<T>{interval}, recipe);
  });
}

TorchCudaDraw TorchCudaDrawOf(const RandInt& randint, const Recipe& recipe) {
  return VisitTorchRandInt(randint, recipe.tensor.dtype,
                           [&](const auto& sampler) { return OnGrid(sampler, recipe); });
}

TorchCudaDraw TorchCudaDrawOf(const RawBits& /*bits*/, const Recipe& recipe) {
  return OnGrid(ModuloSampler<uint32_t, uint32_t>(0, 0), recipe);
}

TorchCudaDraw TorchCudaDrawOf(const Normal& normal, const Recipe& recipe) {
  const DType dtype = recipe.tensor.dtype;
  const GridSampler sampler = VisitFloatDType(dtype, [&]<typename T>(T) {
    return MakeNormal<GridSampler, GridNormal, T>(
        static_cast<Wide<T>>(normal.mean), static_cast<Wide<T>>(TorchScalarStd(normal, dtype)),
        recipe.arithmetic == Arithmetic::kHardware);
  });
  return OnGrid(sampler, recipe);
}

TorchCudaDraw TorchCudaDrawOf(const Exponential& exponential, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    return OnGrid(GridExponential<T>{-1 / static_cast<Wide<T>>(exponential.rate)}, recipe);
  });
}

TorchCudaDraw TorchCudaDrawOf(const Bernoulli& bernoulli, const Recipe& recipe) {
  const DType dtype = recipe.tensor.dtype;
  if (dtype == DType::kFloat64) {
    return OnGrid(GridBernoulli<uint64_t, double>{bernoulli.p, BitCast<uint64_t>(1.0)}, recipe);
  }
  return OnGrid(MaskSampler<GridSampler>(static_cast<float>(bernoulli.p), dtype), recipe);
}

TorchCudaDraw TorchCudaDrawOf(const Dropout& dropout, const Recipe& recipe) {
  const DType dtype = recipe.tensor.dtype;
  // A float fraction is below a double just when it is below the next float up from it.
  const double kept = dropout.Kept().p;
  const auto p =
      static_cast<float>(dtype == DType::kFloat64 ? LeastValueFrom(DType::kFloat32, kept) : kept);
  const GridRules rules = GridStream::RulesOf(recipe);
  uint64_t pack = dropout.pack != 0 ? dropout.pack : IsFloat(dtype) ? 16 / SizeOf(dtype) : 4;
  while (rules.size % pack != 0) pack /= 2;

  // The generator moves as for packs of 4, so after packs of 2 PyTorch uses some words again.
  const Grid grid(rules);
  if (pack == 1) return {GridDraw{grid, MaskSampler<GridSampler>(p, dtype)}, grid.OffsetAt(1)};
  const uint64_t threads = std::max<uint64_t>(grid.LaunchOf(0, 0).threads, 1);
  const PackedGrid packed({rules.seed, rules.offset, pack, threads});
  return {PackedDraw{packed, MaskSampler<PackedSampler>(p, dtype)}, grid.OffsetAt(1)};
}

TorchCudaDraw TorchCudaDrawOf(const Threshold& threshold, const Recipe& recipe) {
  const GridRules usual = GridStream::RulesOf(recipe);
  PackedRules rules{usual.seed, usual.offset, 4, uint64_t{1} << 62};
  uint64_t words = usual.size > 0 ? 12 : 0;  // bernoulli reserves 10
  if (const uint64_t samples = threshold.samples; samples > 0) {
    constexpr uint64_t kBlockThreads = 128;
    constexpr uint64_t kRoundRows = 65535;
    rules.pack_size = 1;
    rules.round_packs = kRoundRows * samples;
    rules.row_packs = samples;
    rules.idle_threads = CeilingOf(samples, kBlockThreads) * kBlockThreads - samples;
    words = 4 * CeilingOf(usual.size, rules.round_packs);
  }
  PackedSampler sampler = PackedFraction<float>{};
  if (recipe.tensor.dtype == DType::kFloat64) sampler = PackedFraction<double>{};
  return {PackedDraw{PackedGrid(rules), sampler}, usual.offset + words};
}

}  // namespace tensorand::frameworks
