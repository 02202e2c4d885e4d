#include "kernels/frameworks/rules.h"

#include <numbers>
#include <utility>
#include <variant>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

absl::Status CheckFitsInt(std::string_view field, absl::int128 value, std::string_view framework) {
  if (value >= std::numeric_limits<int32_t>::min() &&
      value <= std::numeric_limits<int32_t>::max()) {
    return absl::OkStatus();
  }
  return InvalidField(field, value, " does not fit the 32-bit integer that ", framework, " takes");
}

absl::Status CheckFitsFloat(std::string_view field, double value) {
  if (value >= -kLargestFloat && value <= kLargestFloat) return absl::OkStatus();
  return InvalidField(field, Shortest(value), " does not fit the float32 that Paddle takes");
}

absl::Status TooWide(const Uniform& uniform, DType dtype) {
  return InvalidField("high", "the distance from ", Shortest(uniform.low), " to ",
                      Shortest(uniform.high), " overflows ", Name(dtype),
                      "; the native stream can draw it");
}

// For bounds that each fit a float.
absl::Status CheckFloatWidth(const Uniform& uniform) {
  const float width = static_cast<float>(uniform.high) - static_cast<float>(uniform.low);
  return width <= kLargestFloat ? absl::OkStatus() : TooWide(uniform, DType::kFloat32);
}

bool ComputesInFloat(DType dtype) { return LargestFinite(dtype) <= kLargestFloat; }

}  // namespace

absl::Status CheckPortable(const Recipe& recipe) {
  if (recipe.arithmetic == Arithmetic::kPortable) return absl::OkStatus();
  return InvalidField("arithmetic", recipe.start.stream.name, " ", Name(recipe.tensor.distribution),
                      " is always portable");
}

absl::Status UseOpSeed(int64_t op_seed, Recipe& recipe) {
  recipe.start.seed = static_cast<uint64_t>(op_seed);
  recipe.start.position = {};
  recipe.op_seeded = true;
  return CheckOpSeeded(recipe);
}

absl::Status CheckOpSeeded(const Recipe& recipe) {
  if (recipe.start.position != Position{}) {
    return InvalidField("offset", "a draw from an op seed has no offset and no engine");
  }
  return CheckFitsInt("op_seed", static_cast<int64_t>(recipe.start.seed), recipe.start.stream.name);
}

absl::Status ResolvePaddleOpSeed(const PlanOptions& options, Recipe& recipe) {
  const int64_t op_seed = options.op_seed.value_or(0);
  return op_seed == 0 ? absl::OkStatus() : UseOpSeed(op_seed, recipe);
}

absl::Status CheckIntBounds(const RandInt& randint, std::string_view framework) {
  TENSORAND_RETURN_IF_ERROR(CheckFitsInt("low", randint.low, framework));
  return CheckFitsInt("high", randint.high, framework);
}

absl::Status CheckPaddle(const Recipe& recipe) {
  const Distribution& distribution = recipe.tensor.distribution;
  if (recipe.op_seeded) {
    TENSORAND_RETURN_IF_ERROR(CheckOpSeeded(recipe));
    if (recipe.start.seed == 0) return InvalidField("op_seed", "0 means the generator in Paddle");
  }
  if (const auto* randint = std::get_if<RandInt>(&distribution)) {
    if (recipe.op_seeded) return InvalidField("op_seed", "Paddle's randint takes none");
    return CheckIntBounds(*randint, "Paddle");
  }
  if (const auto* normal = std::get_if<Normal>(&distribution)) {
    TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("mean", normal->mean));
    return CheckFitsFloat("std", normal->std);
  }
  const auto& uniform = std::get<Uniform>(distribution);
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("low", uniform.low));
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("high", uniform.high));
  return ComputesInFloat(recipe.tensor.dtype) ? CheckFloatWidth(uniform) : absl::OkStatus();
}

float PaddleScalarStd(const Normal& normal, DType dtype) {
  const double std = Rounded<float>(normal.std);
  return static_cast<float>(IsComplex(dtype) ? Sqrt(std * std / 2) : std);
}

double TorchScalarStd(const Normal& normal, DType dtype) {
  return IsComplex(dtype) ? normal.std / std::numbers::sqrt2 : normal.std;
}

absl::Status CheckTorchWidth(const Uniform& uniform, DType dtype) {
  if (uniform.high - uniform.low > LargestFinite(dtype)) return TooWide(uniform, dtype);
  return ComputesInFloat(dtype) ? CheckFloatWidth(uniform) : absl::OkStatus();
}

}  // namespace tensorand::frameworks
