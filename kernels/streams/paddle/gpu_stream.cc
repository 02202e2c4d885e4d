#include "kernels/streams/paddle/gpu_stream.h"

#include <cstdlib>
#include <memory>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/paddle/thrust_cpu.h"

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

class PaddleGpuStream final : public GridStream {
 public:
  PaddleGpuStream()
      : GridStream({.name = kPaddleGpu,
                    .release = kPaddleRelease,
                    .needs_geometry = true,
                    .takes_op_seed = true},
                   PaddleGpuTable<OnCpu>()) {}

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
