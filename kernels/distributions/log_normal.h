#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/normal.h"

namespace tensorand {

// e to the power of a normal. In float64, as in NumPy, a value may overflow to infinity.
struct LogNormal {
  static constexpr std::string_view kName = "log-normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double mean = 0;
  double std = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"mean", &LogNormal::mean, "The mean of the logarithm"},
                      Parameter{"std", &LogNormal::std, "The standard deviation of the logarithm"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    return Normal{mean, std}.Check(dtype == DType::kFloat64 ? dtype : DType::kFloat32, 1);
  }
};

namespace native {

template <typename Real>
struct LogNormalMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 1;

  TENSORAND_INLINE LogNormalMethod(const Arguments& arguments, const OutputType& /*type*/) {
    // A narrow spread would be rounded away in a sum with a large mean, so that is a factor.
    constexpr double kFar = sizeof(Real) == 4 ? 80 : 700;
    const double outside = arguments.real(1) < 1 ? Clamp(arguments.real(0), -kFar, kFar) : 0;
    factor = static_cast<Real>(Exp(outside));
    mean = static_cast<Real>(arguments.real(0) - outside);
    std = static_cast<Real>(arguments.real(1));
  }

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return {Exp(Fma(StandardNormal(words[0]), std, mean)) * factor};
  }

  Real factor;
  Real mean;
  Real std;
};

template <typename Use>
absl::Status ChooseSampler(const LogNormal& normal, const SampledTensor& tensor, const Use& use) {
  if (!tensor.varying && tensor.dtype != DType::kFloat64) {
    const double spread = 6.4 * normal.std;
    TENSORAND_RETURN_IF_ERROR(
        CheckReach(normal.mean > spread ? "mean" : "std", Exp(normal.mean + spread), tensor.dtype));
  }
  return UseMethod<LogNormalMethod>(normal, tensor, use);
}

}  // namespace native
}  // namespace tensorand
