#include "kernels/streams/torch/cuda_draws.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

uint64_t CeilingOf(uint64_t over, uint64_t under) { return (over + under - 1) / under; }

// The place of a launch's last byte, plus one, must fit an int.
uint64_t LongestLaunch(DType dtype) {
  return (std::numeric_limits<int32_t>::max() - 1) / (SizeOf(dtype) / PartsOf(dtype)) + 1;
}

float FastLogOfFailure(const Geometric& geometric) {
  const float failure = 1 - static_cast<float>(geometric.p);
  return failure > 0 ? CudaFastLog(failure) : -std::numeric_limits<float>::infinity();
}

// The launch of PyTorch's usual kernel.
TorchCudaDraw OnGrid(const GridSampler& sampler, const Recipe& recipe) {
  const uint64_t parts = PartsOf(recipe.tensor.dtype);
  GridRules rules = GridStream::RulesOf(recipe);
  rules.size *= parts;
  rules.counted_lanes = std::visit([]<typename S>(const S&) { return kLanesOf<S>; }, sampler);
  rules.longest_launch = LongestLaunch(recipe.tensor.dtype);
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

TorchCudaDraw ExponentialDrawOf216(const Exponential& exponential, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, double>) {
      return TorchCudaDrawOf(exponential, recipe);
    } else {
      return OnGrid(GridComplementExponential<T>{1 / static_cast<float>(exponential.rate)}, recipe);
    }
  });
}

TorchCudaDraw TorchCudaDrawOf(const LogNormal& normal, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    return OnGrid(
        GridLogNormal<T>{{static_cast<Wide<T>>(normal.mean), static_cast<Wide<T>>(normal.std)}},
        recipe);
  });
}

TorchCudaDraw TorchCudaDrawOf(const Cauchy& cauchy, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    return OnGrid(
        GridCauchy<T>{static_cast<Wide<T>>(cauchy.loc), static_cast<Wide<T>>(cauchy.scale)},
        recipe);
  });
}

TorchCudaDraw TorchCudaDrawOf(const Geometric& geometric, const Recipe& recipe) {
  const auto draw = [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, double>) {
      return OnGrid(GridGeometric<T>{CudaLogOfComplement(geometric.p)}, recipe);
    } else {
      return OnGrid(GridGeometric<T>{FastLogOfFailure(geometric)}, recipe);
    }
  };
  const DType dtype = recipe.tensor.dtype;
  return IsFloat(dtype) ? VisitFloatDType(dtype, draw) : VisitWidth(dtype, draw);
}

absl::Status CheckTorchCudaGeometric(const Geometric& geometric, DType dtype) {
  // This bound also keeps the counts below 2^31.
  if (dtype != DType::kFloat64 && FastLogOfFailure(geometric) > -2e-8F) {
    return InvalidField("p", "a card rounds ", Shortest(geometric.p),
                        " to no chance at all, except in float64");
  }
  return CheckTorchGeometric(geometric, dtype);
}

TorchCudaDraw TorchCudaDrawOf(const Slope& slope, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    return OnGrid(GridSlope<T>{slope.low, slope.high - slope.low}, recipe);
  });
}

absl::Status CheckOneLaunch(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const uint64_t most = LongestLaunch(tensor.dtype);
  if (static_cast<uint64_t>(ElementCount(tensor.shape)) <= most) return absl::OkStatus();
  return InvalidField("shape", "a torch-cuda ", Name(tensor.distribution), " has at most ", most,
                      " elements of ", Name(tensor.dtype));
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
