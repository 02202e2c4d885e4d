#include "kernels/streams/paddle/gpu_stream.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numbers>
#include <utility>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/engines/threads_cpu.h"
#include "kernels/streams/paddle/row_draws.h"
#include "kernels/streams/paddle/thrust_cpu.h"
#include "kernels/streams/torch/packed_cpu.h"

namespace tensorand::frameworks {
namespace {

// Paddle counts four lanes even where a block yields two doubles, so its draws then overlap.
PaddleGpuDraw OnGrid(const GridSampler& sampler, const Recipe& recipe) {
  GridRules rules = GridStream::RulesOf(recipe);
  rules.planes = PartsOf(recipe.tensor.dtype);
  const Grid grid(rules);
  return {GridDraw{grid, sampler}, grid.OffsetAt(grid.planes())};
}

// `doubled` gives both parts of an element the same word.
PaddleGpuDraw ByThrust(const ThrustSampler& sampler, bool doubled, const Recipe& recipe) {
  const ThrustWords words(static_cast<uint32_t>(recipe.start.seed), doubled);
  return {ThrustDraw{words, sampler, static_cast<uint64_t>(PartsOf(recipe.tensor.dtype))}, 0};
}

// For Thrust, Paddle rounds the parameters to the dtype.
template <typename T>
Wide<T> Narrowed(double parameter) {
  return Rounded<T>(Rounded<float>(parameter));
}

template <typename T>
ThrustSampler TruncatedNormalOf(const TruncatedNormal& normal) {
  using Real = Wide<T>;
  const Real mean = Rounded<float>(normal.mean);
  const Real std = Rounded<float>(normal.std);
  const Real low = Rounded<float>(normal.low);
  const Real high = Rounded<float>(normal.high);
  const auto mass_below = [&](Real x) {
    const float erf =
        Rounded<float>(Erf(Rounded<float>((x - mean) / std / std::numbers::sqrt2_v<float>)));
    return static_cast<Real>((1.0 + erf) / 2);
  };
  const Real below = mass_below(low);
  return ThrustTruncatedNormal<T>{{below, mass_below(high) - below}, mean, std, low, high};
}

// Without replacement, Paddle divides each weight by an exponential and takes the greatest.
PaddleGpuDraw ExponentialsFor(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const int64_t rows = ElementCount(tensor.shape) / std::max<int64_t>(LastSize(tensor.shape), 1);
  const DType real = tensor.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  return PaddleGpuDrawOf(Exponential{},
                         {recipe.start, {Exponential{}, {rows, RowLength(tensor)}, real}});
}

absl::Status CheckRace(const Recipe& recipe) {
  if (!std::get<Categorical>(recipe.tensor.distribution).replace) {
    return CheckPaddleCategorical(recipe);
  }
  return InvalidField("replace", kPaddleGpu, " has no categorical with replacement, because the ",
                      "order in which a card adds the weights is not known; paddle-cpu has it");
}

// The categorical has no kernel for a GPU.
Table TableOnCpu() {
  const auto open = [](const Recipe& recipe) {
    const GridDraw exponentials = std::get<GridDraw>(ExponentialsFor(recipe).kernel);
    return OpenPaddleRace(recipe.tensor, MakeCpuKernel(exponentials));
  };
  Table table = PaddleGpuTable<OnCpu>();
  table.push_back({
      .distribution = Categorical{},
      .dtypes = kPaddleCountDTypes,
      .check = CheckRace,
      .cost = CostOfPaddleRace,
      .kernel = [open](const Recipe& recipe) { return MakeSequentialKernel(recipe, open); },
      .advance =
          [](const Recipe& recipe, const StopToken& /*stop*/) {
            return Position{ExponentialsFor(recipe).offset_after};
          },
      .operands = OperandUse::kWhole,
  });
  return table;
}

class PaddleGpuStream final : public GridStream {
 public:
  PaddleGpuStream()
      : GridStream({.name = kPaddleGpu,
                    .release = kPaddleRelease,
                    .needs_geometry = true,
                    .takes_op_seed = true},
                   TableOnCpu()) {}

  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(GridStream::Resolve(options, recipe));
    TENSORAND_RETURN_IF_ERROR(ResolvePaddleOpSeed(options, recipe));
    // Not in Validate, so that a stored recipe keeps its values.
    if (!recipe.op_seeded && IsComplex(recipe.tensor.dtype) &&
        std::holds_alternative<Uniform>(recipe.tensor.distribution)) {
      return InvalidField("dtype", "Paddle's complex uniform on a GPU is known only with an op ",
                          "seed; give one, or draw the two parts as reals");
    }
    return absl::OkStatus();
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(CheckPaddleOpSeed(recipe));
    TENSORAND_RETURN_IF_ERROR(GridStream::Validate(recipe));
    const TensorSpec& tensor = recipe.tensor;
    if (!recipe.op_seeded && tensor.diagonal && tensor.diagonal->num > 0) {
      return InvalidField("diag_num", "Paddle ignores the diagonal on a GPU unless there is an op ",
                          "seed; give one, or leave the diagonal out");
    }
    return absl::OkStatus();
  }
};

}  // namespace

PaddleGpuDraw PaddleGpuDrawOf(const Uniform& uniform, const Recipe& recipe) {
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) -> PaddleGpuDraw {
    if (!recipe.op_seeded) {
      const Wide<T> low = Rounded<float>(uniform.low);
      const Wide<T> width = Rounded<float>(uniform.high) - low;
      return OnGrid(GridUniform<T>{{.low = low, .width = width, .wrapped_fraction = 1}}, recipe);
    }
    if constexpr (std::is_same_v<T, Float16>) {
      std::abort();  // The row's check refuses it.
    } else {
      const Wide<T> low = Narrowed<T>(uniform.low);
      const ThrustUniform<T> sampler{low, Rounded<T>(Narrowed<T>(uniform.high) - low)};
      return ByThrust(sampler, /*doubled=*/false, recipe);
    }
  });
}

PaddleGpuDraw PaddleGpuDrawOf(const RandInt& randint, const Recipe& recipe) {
  const auto range = static_cast<uint32_t>(RangeOf(randint));
  if (recipe.tensor.dtype == DType::kInt32) {
    return OnGrid(ModuloSampler<uint32_t, uint32_t>(randint.low, range), recipe);
  }
  return OnGrid(ModuloSampler<uint64_t, uint32_t>(randint.low, range), recipe);
}

PaddleGpuDraw PaddleGpuDrawOf(const Normal& normal, const Recipe& recipe) {
  const DType dtype = recipe.tensor.dtype;
  const float std = PaddleScalarStd(normal, dtype);
  const bool hardware = recipe.arithmetic == Arithmetic::kHardware;
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    if (!recipe.op_seeded) {
      return OnGrid(
          MakeNormal<GridSampler, GridNormal, T>(Rounded<float>(normal.mean), std, hardware),
          recipe);
    }
    const auto sampler = MakeNormal<ThrustSampler, ThrustNormal, T>(Narrowed<T>(normal.mean),
                                                                    Narrowed<T>(std), hardware);
    return ByThrust(sampler, /*doubled=*/IsComplex(dtype), recipe);
  });
}

// Without an op seed too, this is Thrust's. The offset only counts calls, each of which is taken to
// have been as large as this one.
PaddleGpuDraw PaddleGpuDrawOf(const TruncatedNormal& normal, const Recipe& recipe) {
  const DType dtype = recipe.tensor.dtype;
  const uint64_t offset = recipe.start.position.offset;
  const auto first = static_cast<uint32_t>(ElementCount(recipe.tensor.shape) * offset);
  const ThrustWords words(static_cast<uint32_t>(recipe.start.seed), /*doubled=*/false, first);
  const ThrustSampler sampler = dtype == DType::kFloat64   ? TruncatedNormalOf<double>(normal)
                                : dtype == DType::kFloat32 ? TruncatedNormalOf<float>(normal)
                                                           : TruncatedNormalOf<BFloat16>(normal);
  return {ThrustDraw{words, sampler, 1}, offset + 1};
}

PaddleGpuDraw PaddleGpuDrawOf(const Exponential& exponential, const Recipe& recipe) {
  const float rate = Rounded<float>(exponential.rate);
  return VisitFloatDType(recipe.tensor.dtype, [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, double>) {
      return OnGrid(GridRoughExponential{-1.0 / rate}, recipe);
    } else {
      return OnGrid(GridExponential<T>{-1 / rate}, recipe);
    }
  });
}

PaddleGpuDraw PaddleGpuDrawOf(const Dropout& dropout, const Recipe& recipe) {
  const GridRules rules = GridStream::RulesOf(recipe);
  const float kept = 1 - Rounded<float>(dropout.p);
  const uint64_t round = 4 * rules.most_threads;
  const uint64_t words = kept > 0 ? 4 * ((rules.size + round - 1) / round) : 0;
  // With an op seed, Paddle begins where it would otherwise have ended.
  const PackedGrid grid(
      {rules.seed, recipe.op_seeded ? words : rules.offset, 4, rules.most_threads});
  return {PackedDraw{grid, MaskSampler<PackedSampler>(kept, recipe.tensor.dtype)},
          rules.offset + words};
}

TorchShuffle PaddleShuffleOf(const Recipe& recipe) {
  const int64_t size = ElementCount(recipe.tensor.shape);
  const RandInt range{INT32_MIN, INT32_MAX};
  const PaddleGpuDraw keys = PaddleGpuDrawOf(range, {recipe.start, {range, {size}, DType::kInt32}});
  const TorchShuffle::Rules rules{.bits = std::min(ShuffleKeyBits(size), 32),
                                  .tied_bits = 32,
                                  .key = PhiloxKey(recipe.start.seed),
                                  .offset = keys.offset_after};
  return {recipe, static_cast<uint64_t>(size), std::get<GridDraw>(keys.kernel), rules,
          rules.offset + size};
}

TableRow WithNarrowState(TableRow row) {
  row.kernel = [kernel = std::move(row.kernel)](Recipe recipe) {
    recipe.start.seed = static_cast<uint32_t>(recipe.start.seed);
    recipe.start.position.offset = static_cast<uint32_t>(recipe.start.position.offset);
    return kernel(recipe);
  };
  return row;
}

absl::Status CheckPaddleGpuUniform(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  TENSORAND_RETURN_IF_ERROR(
      CheckPaddleUniform(std::get<Uniform>(tensor.distribution), tensor.dtype));
  if (!recipe.op_seeded || tensor.dtype != DType::kFloat16) return absl::OkStatus();
  return InvalidField("dtype", kPaddleGpu,
                      " has no uniform in float16 with an op seed, whose words ",
                      "overflow it; it has bfloat16, float32, float64, complex64, complex128");
}

void RegisterPaddleGpu(Registry& registry) {
  TableStream::Register(registry, std::make_unique<PaddleGpuStream>());
}

}  // namespace tensorand::frameworks
