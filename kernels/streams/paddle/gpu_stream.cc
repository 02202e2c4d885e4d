#include "kernels/streams/paddle/gpu_stream.h"

#include <memory>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/thrust_cpu.h"

namespace tensorand::frameworks {
namespace {

GridSampler GridSamplerOf(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  if (const auto* randint = std::get_if<RandInt>(&tensor.distribution)) {
    const auto range = static_cast<uint32_t>(RangeOf(*randint));
    if (tensor.dtype == DType::kInt32)
      return ModuloSampler<uint32_t, uint32_t>(randint->low, range);
    return ModuloSampler<uint64_t, uint32_t>(randint->low, range);
  }
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> GridSampler {
    if (const auto* normal = std::get_if<Normal>(&tensor.distribution)) {
      return MakeNormal<GridSampler, GridNormal, T>(Rounded<float>(normal->mean),
                                                    PaddleScalarStd(*normal, tensor.dtype),
                                                    recipe.arithmetic == Arithmetic::kHardware);
    }
    const auto& uniform = std::get<Uniform>(tensor.distribution);
    const Wide<T> low = Rounded<float>(uniform.low);
    const Wide<T> width = Rounded<float>(uniform.high) - low;
    return GridUniform<T>{{.low = low, .width = width, .wrapped_fraction = 1}};
  });
}

// On this path Paddle rounds the parameters to the dtype.
ThrustSampler ThrustSamplerOf(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> ThrustSampler {
    const auto narrowed = [](double x) { return Rounded<T>(Rounded<float>(x)); };
    if constexpr (!std::is_same_v<T, Float16>) {
      if (const auto* uniform = std::get_if<Uniform>(&tensor.distribution)) {
        const Wide<T> low = narrowed(uniform->low);
        return ThrustUniform<T>{low, Rounded<T>(narrowed(uniform->high) - low)};
      }
    }
    const auto& normal = std::get<Normal>(tensor.distribution);
    return MakeNormal<ThrustSampler, ThrustNormal, T>(
        narrowed(normal.mean), narrowed(PaddleScalarStd(normal, tensor.dtype)),
        recipe.arithmetic == Arithmetic::kHardware);
  });
}

class PaddleGpuStream final : public GridStream {
 public:
  PaddleGpuStream()
      : GridStream({.name = kPaddleGpu,
                    .release = kPaddleRelease,
                    .needs_geometry = true,
                    .takes_op_seed = true}) {}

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
    TENSORAND_RETURN_IF_ERROR(GridStream::Validate(recipe));
    TENSORAND_RETURN_IF_ERROR(CheckPaddle(recipe));
    const TensorSpec& tensor = recipe.tensor;
    if (!recipe.op_seeded && tensor.diagonal && tensor.diagonal->num > 0) {
      return InvalidField("diag_num", "Paddle ignores the diagonal on a GPU unless there is an op ",
                          "seed; give one, or leave the diagonal out");
    }
    if (recipe.op_seeded && tensor.dtype == DType::kFloat16 &&
        std::holds_alternative<Uniform>(tensor.distribution)) {
      return InvalidField("dtype", kPaddleGpu,
                          " has no uniform in float16 with an op seed, whose words ",
                          "overflow it; it has bfloat16, float32, float64, complex64, complex128");
    }
    return absl::OkStatus();
  }

 private:
  uint64_t OffsetAfter(const Recipe& recipe) const override {
    const Grid grid = PaddleGridDraw(recipe).grid;
    return grid.OffsetAt(grid.planes());
  }
};

std::unique_ptr<Kernel> OnCpu(const Recipe& recipe) {
  return recipe.op_seeded ? MakeCpuKernel(PaddleThrustDraw(recipe))
                          : MakeCpuKernel(PaddleGridDraw(recipe));
}

}  // namespace

// Paddle counts four lanes even where a block yields two doubles, so its draws then overlap.
GridDraw PaddleGridDraw(const Recipe& recipe) {
  GridRules rules = GridStream::RulesOf(recipe);
  rules.planes = PartsOf(recipe.tensor.dtype);
  return {Grid(rules), GridSamplerOf(recipe)};
}

// Paddle gives both parts of a complex normal the same word.
ThrustDraw PaddleThrustDraw(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const bool doubled =
      IsComplex(tensor.dtype) && std::holds_alternative<Normal>(tensor.distribution);
  return {ThrustWords(static_cast<uint32_t>(recipe.start.seed), doubled), ThrustSamplerOf(recipe),
          static_cast<uint64_t>(PartsOf(tensor.dtype))};
}

void RegisterPaddleGpu(Registry& registry) {
  registry.AddStream(std::make_unique<PaddleGpuStream>());
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    registry.AddKernels(kPaddleGpu, distribution, JoinDTypes(dtypes...), kCpuBackend, OnCpu);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, kPaddleIntegerDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
}

}  // namespace tensorand::frameworks
