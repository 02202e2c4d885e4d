// What Paddle's streams accept, and how they read their parameters.
#pragma once

#include <array>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/streams/engines/rules.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleRelease = "3.3";
inline constexpr std::array kPaddleIntegerDTypes = {DType::kInt32, DType::kInt64};
inline constexpr std::array kPaddleRealDTypes = {DType::kFloat32, DType::kFloat64};

// Paddle's binomial and multinomial give int64 whatever they compute in. Here the dtype int64
// stands for its usual float32, and float64 for itself.
inline constexpr std::array kPaddleCountDTypes = {DType::kInt64, DType::kFloat64};

// Paddle's op seed 0 means the generator.
absl::Status ResolvePaddleOpSeed(const PlanOptions& options, Recipe& recipe);
absl::Status CheckPaddleOpSeed(const Recipe& recipe);

// Paddle passes real parameters as float and integer ones as int, whatever the dtype.
absl::Status CheckPaddleUniform(const Uniform& uniform, DType dtype);
absl::Status CheckPaddleNormal(const Normal& normal, DType dtype);
absl::Status CheckPaddleRandInt(const RandInt& randint, DType dtype);
absl::Status CheckPaddleTruncatedNormal(const TruncatedNormal& normal, DType dtype);
absl::Status CheckPaddleExponential(const Exponential& exponential, DType dtype);
absl::Status CheckPaddleBinomial(const Binomial& binomial, DType dtype);
absl::Status CheckPaddleCategorical(const Recipe& recipe);

// The error function, within a few ULP of 1.
double Erf(double x);

// The standard deviation of each scalar, as Paddle rounds it.
float PaddleScalarStd(const Normal& normal, DType dtype);

}  // namespace tensorand::frameworks
