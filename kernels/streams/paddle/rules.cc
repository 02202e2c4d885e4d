#include "kernels/streams/paddle/rules.h"

#include <cmath>
#include <limits>
#include <variant>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

absl::Status CheckFitsFloat(std::string_view field, double value) {
  if (std::abs(value) <= std::numeric_limits<float>::max()) return absl::OkStatus();
  return InvalidField(field, Shortest(value), " does not fit the float32 that Paddle takes");
}

}  // namespace

absl::Status ResolvePaddleOpSeed(const PlanOptions& options, Recipe& recipe) {
  const int64_t op_seed = options.op_seed.value_or(0);
  return op_seed == 0 ? absl::OkStatus() : UseOpSeed(op_seed, recipe);
}

absl::Status CheckPaddleOpSeed(const Recipe& recipe) {
  if (!recipe.op_seeded) return absl::OkStatus();
  TENSORAND_RETURN_IF_ERROR(CheckOpSeeded(recipe));
  if (recipe.start.seed != 0) return absl::OkStatus();
  return InvalidField("op_seed", "0 means the generator in Paddle");
}

absl::Status CheckPaddleUniform(const Uniform& uniform, DType dtype) {
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("low", uniform.low));
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("high", uniform.high));
  return CheckFloatWidth(uniform, dtype);
}

absl::Status CheckPaddleNormal(const Normal& normal, DType /*dtype*/) {
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("mean", normal.mean));
  return CheckFitsFloat("std", normal.std);
}

absl::Status CheckPaddleRandInt(const Recipe& recipe) {
  if (recipe.op_seeded) return InvalidField("op_seed", "Paddle's randint takes none");
  return CheckIntBounds(std::get<RandInt>(recipe.tensor.distribution), "Paddle");
}

float PaddleScalarStd(const Normal& normal, DType dtype) {
  const double std = Rounded<float>(normal.std);
  return static_cast<float>(IsComplex(dtype) ? Sqrt(std * std / 2) : std);
}

}  // namespace tensorand::frameworks
