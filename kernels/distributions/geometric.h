#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/counts.h"

namespace tensorand {

// The number of the first trial that succeeds, counting from 1.
struct Geometric {
  static constexpr std::string_view kName = "geometric";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = native::kCountDTypes;

  double p = 0.5;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"p", &Geometric::p, "The probability of a success"}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    if (p > 0 && p <= 1) return absl::OkStatus();
    return InvalidField("p", "must be above 0 and at most 1, not ", Shortest(p));
  }
};

namespace native {

// The failures are the whole part of an exponential.
struct GeometricMethod {
  using Value = int64_t;
  using Word = uint64_t;
  static constexpr int kWords = 1;

  TENSORAND_INLINE static double MeanWait(double p) {
    const double mean = 1 / MinusLogOfComplement(p < 1 ? p : 0.5);
    return p < 1 ? mean : 0;
  }

  TENSORAND_INLINE GeometricMethod(const Arguments& arguments, const OutputType& /*type*/)
      : mean(MeanWait(arguments.real(0))) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return {1 + IntegerFrom63Bits(Floor(StandardExponential(words[0]) * mean))};
  }

  double mean;
};

template <typename Use>
absl::Status ChooseSampler(const Geometric& geometric, const SampledTensor& tensor,
                           const Use& use) {
  if (!tensor.varying) {
    const double wait = ExponentialReach(DType::kFloat64) * GeometricMethod::MeanWait(geometric.p);
    TENSORAND_RETURN_IF_ERROR(CheckCountFits("p", std::floor(wait) + 1, tensor.dtype));
  }
  return UseMethod<GeometricMethod>(geometric, tensor, use);
}

}  // namespace native
}  // namespace tensorand
