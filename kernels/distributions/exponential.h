#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand {

// Waiting times, with the mean 1 / rate.
struct Exponential {
  static constexpr std::string_view kName = "exponential";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kFloatDTypes;

  double rate = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"rate", &Exponential::rate, "One over the mean"}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    if (rate > 0 && std::isfinite(rate)) return absl::OkStatus();
    return InvalidField("rate", "must be positive and finite, not ", Shortest(rate));
  }
};

namespace native {

// Inverts the distribution function from its nearer end, so that both ends are fine-grained.
template <typename T>
struct ExponentialSampler {
  using Value = T;
  using Real = Wide<T>;
  using Word = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = std::is_same_v<T, float>;
  // No value is more than this many times the mean.
  static constexpr double kReach = sizeof(Real) == 4 ? 22.88 : 37.43;

  Real mean;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    const Real half = SignedUnit(words[0]) / 2;
    const Real survival = half < 0 ? -half : 1 - half;
    // What that subtraction rounded away is the whole of a very small value.
    const Real lost = half < 0 ? 0 : half - (1 - survival);
    out[0] = RoundTo<T>((MinusLog(survival) + lost) * mean);
  }
};

template <typename Use>
absl::Status ChooseSampler(const Exponential& exponential, const SampledTensor& tensor,
                           const Use& use) {
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    if (ExponentialSampler<T>::kReach / exponential.rate > LargestFinite(tensor.dtype)) {
      return InvalidField("rate", "values ", ExponentialSampler<T>::kReach, " times a mean of 1/",
                          Shortest(exponential.rate), " overflow ", Name(tensor.dtype));
    }
    return use(ExponentialSampler<T>{static_cast<Wide<T>>(1 / exponential.rate)});
  });
}

}  // namespace native
}  // namespace tensorand
