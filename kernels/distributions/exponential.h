#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/distributions/support/element.h"

namespace tensorand {

// Waiting times, with the mean 1 / rate.
struct Exponential {
  static constexpr std::string_view kName = "exponential";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double rate = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"rate", &Exponential::rate, "One over the mean"}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    return CheckPositive("rate", rate);
  }
};

namespace native {

template <typename T>
struct ExponentialSampler {
  using Value = T;
  using Word = WordOf<Wide<T>>;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = std::is_same_v<T, float>;

  Wide<T> mean;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = RoundTo<T>(StandardExponential(words[0]) * mean);
  }
};

template <typename Real>
struct ExponentialMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 1;

  TENSORAND_INLINE ExponentialMethod(const Arguments& arguments, const OutputType& /*type*/)
      : mean(static_cast<Real>(1 / arguments.real(0))) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return {StandardExponential(words[0]) * mean};
  }

  Real mean;
};

template <typename Use>
absl::Status ChooseSampler(const Exponential& exponential, const SampledTensor& tensor,
                           const Use& use) {
  if (!tensor.varying) {
    const double reach = ExponentialReach(tensor.dtype) / exponential.rate;
    TENSORAND_RETURN_IF_ERROR(CheckReach("rate", reach, tensor.dtype));
  }
  if (NeedsMethod(tensor)) return UseMethod<ExponentialMethod>(exponential, tensor, use);
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    return use(ExponentialSampler<T>{static_cast<Wide<T>>(1 / exponential.rate)});
  });
}

}  // namespace native
}  // namespace tensorand
