#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/counts.h"

namespace tensorand {

// How many events there are, when `rate` are expected.
struct Poisson {
  static constexpr std::string_view kName = "poisson";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = native::kCountDTypes;

  double rate = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"rate", &Poisson::rate, "The mean", /*required=*/true}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckNotNegative("rate", rate));
    return native::CheckCountFits("rate", std::floor(rate) + native::CountReach(std::sqrt(rate)),
                                  dtype);
  }
};

namespace native {

struct PoissonLaw {
  TENSORAND_INLINE static double MeanOf(const Arguments& arguments) { return arguments.real(0); }

  TENSORAND_INLINE static CountSearch Search(const Arguments& arguments) {
    const double rate = MeanOf(arguments);
    return {.first_mass = Exp(-Min(rate, 10.0)),
            .trials = 1,
            .step = 0,
            .odds = Min(rate, 10.0),
            .base = {0}};
  }

  // The constants are those of Hörmann's PTRS.
  TENSORAND_INLINE static CountRejection<PoissonLaw> Rejection(const Arguments& arguments) {
    const double rate = Max(MeanOf(arguments), 10.0);
    const double whole = Floor(rate);
    const double b = Fma(Sqrt(rate), 2.53, 0.931);
    return {.law = {rate, whole},
            .a = Fma(b, 0.02483, -0.059),
            .b = b,
            .centre = rate - whole + 0.43,
            .sure = 0.9277 - 3.6224 / (b - 2),
            .height = 1.1239 + 1.1328 / (b - 3.4),
            .least = -Min(whole, CountReach(Sqrt(rate))),
            .greatest = CountReach(Sqrt(rate)),
            .base = {IntegerFrom63Bits(whole)}};
  }

  TENSORAND_INLINE double LogMass(double offset) const {
    return LogPoissonMass(whole + offset, rate, offset - (rate - whole));
  }

  double rate;
  double whole;
};

template <typename Use>
absl::Status ChooseSampler(const Poisson& poisson, const SampledTensor& tensor, const Use& use) {
  return UseCounts<PoissonLaw>(poisson, tensor, use);
}

}  // namespace native
}  // namespace tensorand
