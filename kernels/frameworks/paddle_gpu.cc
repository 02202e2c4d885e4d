#include <memory>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/frameworks/cuda_kernel.h"
#include "kernels/frameworks/grid_cpu.h"
#include "kernels/frameworks/grid_cuda.h"
#include "kernels/frameworks/grid_stream.h"
#include "kernels/frameworks/rules.h"
#include "kernels/frameworks/streams.h"
#include "kernels/frameworks/thrust_cpu.h"
#include "kernels/frameworks/thrust_cuda.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "paddle-gpu";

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
      return GridNormal<T>{Rounded<float>(normal->mean), PaddleScalarStd(*normal, tensor.dtype),
                           recipe.arithmetic == Arithmetic::kHardware};
    }
    const auto& uniform = std::get<Uniform>(tensor.distribution);
    const Wide<T> low = Rounded<float>(uniform.low);
    const Wide<T> width = Rounded<float>(uniform.high) - low;
    return GridUniform<T>{{.low = low, .width = width, .wrapped_fraction = 1}};
  });
}

// Paddle counts four lanes even where a block yields two doubles, so its draws then overlap.
GridDraw GridDrawOf(const Recipe& recipe) {
  GridRules rules = GridStream::RulesOf(recipe);
  rules.planes = PartsOf(recipe.tensor.dtype);
  return {Grid(rules), GridSamplerOf(recipe)};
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
    return ThrustNormal<T>{narrowed(normal.mean), narrowed(PaddleScalarStd(normal, tensor.dtype)),
                           recipe.arithmetic == Arithmetic::kHardware};
  });
}

// Paddle gives both parts of a complex normal the same word.
ThrustDraw ThrustDrawOf(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const bool doubled =
      IsComplex(tensor.dtype) && std::holds_alternative<Normal>(tensor.distribution);
  return {ThrustWords(static_cast<uint32_t>(recipe.start.seed), doubled), ThrustSamplerOf(recipe),
          PartsOf(tensor.dtype)};
}

class PaddleGpuStream final : public GridStream {
 public:
  PaddleGpuStream()
      : GridStream({.name = kName,
                    .release = kPaddleRelease,
                    .needs_geometry = true,
                    .takes_op_seed = true}) {}

  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(GridStream::Resolve(options, recipe));
    return ResolvePaddleOpSeed(options, recipe);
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
      return InvalidField("dtype", kName,
                          " has no uniform in float16 with an op seed, whose words ",
                          "overflow it; it has bfloat16, float32, float64, complex64, complex128");
    }
    return absl::OkStatus();
  }

 private:
  Grid GridOf(const Recipe& recipe) const override { return GridDrawOf(recipe).grid; }
};

std::unique_ptr<Kernel> OnCpu(const Recipe& recipe) {
  return recipe.op_seeded ? MakeCpuKernel(ThrustDrawOf(recipe)) : MakeCpuKernel(GridDrawOf(recipe));
}

std::unique_ptr<Kernel> OnCuda(const Recipe& recipe) {
  return recipe.op_seeded ? MakeCudaKernel(ThrustDrawOf(recipe))
                          : MakeCudaKernel(GridDrawOf(recipe));
}

}  // namespace

void RegisterPaddleGpu(Registry& registry) {
  registry.AddStream(std::make_unique<PaddleGpuStream>());
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    (registry.AddKernels(kName, distribution, dtypes, kCpuBackend, OnCpu), ...);
    (registry.AddKernels(kName, distribution, dtypes, kCudaBackend, OnCuda), ...);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, kPaddleIntegerDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
}

}  // namespace tensorand::frameworks
