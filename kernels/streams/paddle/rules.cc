#include "kernels/streams/paddle/rules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>
#include <variant>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

absl::Status CheckFitsFloat(std::string_view field, double value) {
  if (std::abs(value) <= std::numeric_limits<float>::max()) return absl::OkStatus();
  return InvalidField(field, Shortest(value), " does not fit the float32 that Paddle takes");
}

absl::Status CheckPositiveAsFloat(std::string_view field, double value) {
  if (value >= std::numeric_limits<float>::min()) return CheckFitsFloat(field, value);
  return InvalidField(field, Shortest(value), " is too small for the float32 that Paddle takes");
}

template <typename... D>
bool IsAnyOf(const Distribution& distribution) {
  return (std::holds_alternative<D>(distribution) || ...);
}

}  // namespace

absl::Status ResolvePaddleOpSeed(const PlanOptions& options, Recipe& recipe) {
  const int64_t op_seed = options.op_seed.value_or(0);
  return op_seed == 0 ? absl::OkStatus() : UseOpSeed(op_seed, recipe);
}

absl::Status CheckPaddleOpSeed(const Recipe& recipe) {
  if (!recipe.op_seeded) return absl::OkStatus();
  TENSORAND_RETURN_IF_ERROR(CheckOpSeeded(recipe));
  if (!IsAnyOf<Uniform, Normal, TruncatedNormal, Dropout>(recipe.tensor.distribution)) {
    return InvalidField("op_seed", "Paddle's ", Name(recipe.tensor.distribution), " takes none");
  }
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

absl::Status CheckPaddleRandInt(const RandInt& randint, DType /*dtype*/) {
  return CheckIntBounds(randint, "Paddle");
}

absl::Status CheckPaddleTruncatedNormal(const TruncatedNormal& normal, DType /*dtype*/) {
  TENSORAND_RETURN_IF_ERROR(CheckFitsFloat("mean", normal.mean));
  TENSORAND_RETURN_IF_ERROR(CheckPositiveAsFloat("std", normal.std));
  for (const auto& [field, cut] : {std::pair{"low", normal.low}, {"high", normal.high}}) {
    if (std::isinf(cut)) {
      return InvalidField(field, "must be finite, since Paddle can give a cut-off itself, however ",
                          "far out it is; Paddle's defaults are -2 and 2");
    }
    TENSORAND_RETURN_IF_ERROR(CheckFitsFloat(field, cut));
  }
  return absl::OkStatus();
}

absl::Status CheckPaddleExponential(const Exponential& exponential, DType /*dtype*/) {
  return CheckPositiveAsFloat("rate", exponential.rate);
}

absl::Status CheckPaddleBinomial(const Binomial& binomial, DType /*dtype*/) {
  return native::CheckCountFits("n", static_cast<double>(binomial.n), DType::kFloat64);
}

absl::Status CheckPaddleCategorical(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const auto& [weight, replace] = std::get<Categorical>(tensor.distribution);
  const DType real = tensor.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const auto length = static_cast<size_t>(RowLength(tensor));
  if (weight > LargestFinite(real) / 2 / static_cast<double>(length)) {
    return InvalidField("weights", "a row's sum could overflow ", Name(real), "; scale them down");
  }
  // This is the least weight, or the greatest. Rows are counted only if float32 may have lost some.
  const OperandValues* values = tensor.operands.front().values.get();
  if (real == DType::kFloat64 || Rounded<float>(weight) > 0 || values == nullptr) {
    return absl::OkStatus();
  }
  const auto is_kept = [](uint64_t bits) {
    return Rounded<float>(std::bit_cast<double>(bits)) > 0;
  };
  const int64_t needed = replace ? 1 : LastSize(tensor.shape);
  for (size_t first = 0; first < values->numbers.size(); first += length) {
    const int64_t kept = std::ranges::count_if(values->numbers.subspan(first, length), is_kept);
    if (kept < needed) {
      return InvalidField("weights", "a row has ", kept, " above zero in float32, but needs ",
                          needed);
    }
  }
  return absl::OkStatus();
}

double Erf(double x) {
  const auto [centre, tail] = native::MassesAt(Abs(x) * std::numbers::sqrt2);
  return CopySign(centre < tail ? 2 * centre : 1 - 2 * tail, x);
}

float PaddleScalarStd(const Normal& normal, DType dtype) {
  const double std = Rounded<float>(normal.std);
  return static_cast<float>(IsComplex(dtype) ? Sqrt(std * std / 2) : std);
}

}  // namespace tensorand::frameworks
