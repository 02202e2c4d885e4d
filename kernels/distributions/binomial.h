#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/bernoulli.h"
#include "kernels/distributions/support/counts.h"

namespace tensorand {

// How many of n trials succeed, each with the probability p.
struct Binomial {
  static constexpr std::string_view kName = "binomial";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = native::kCountDTypes;

  int64_t n = 1;
  double p = 0.5;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"n", &Binomial::n, "How many trials there are", /*required=*/true},
                      Parameter{"p", &Binomial::p, "The probability of a success"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    if (n < 0) return InvalidField("n", "must not be negative, but is ", n);
    return Bernoulli{p}.Check(dtype, 1);
  }
};

namespace native {

// Counts the rarer of successes and failures.
struct BinomialLaw {
  TENSORAND_INLINE static double Trials(const Arguments& arguments) {
    return DoubleFrom53Bits(arguments.bits[0]);
  }
  TENSORAND_INLINE static double Rarer(const Arguments& arguments) {
    return Min(arguments.real(1), 1 - arguments.real(1));
  }
  TENSORAND_INLINE static double MeanOf(const Arguments& arguments) {
    return Trials(arguments) * Rarer(arguments);
  }
  TENSORAND_INLINE static CountBase BaseAt(int64_t count, const Arguments& arguments) {
    const bool flip = arguments.real(1) > 0.5;
    return {flip ? arguments.integer(0) - count : count, flip ? -1 : 0};
  }

  TENSORAND_INLINE static CountSearch Search(const Arguments& arguments) {
    const double p = Rarer(arguments);
    return {.first_mass = Exp(-Trials(arguments) * MinusLogOfComplement(p)),
            .trials = Trials(arguments),
            .step = 1,
            .odds = p / (1 - p),
            .base = BaseAt(0, arguments)};
  }

  // The constants are those of Hörmann's BTRS.
  TENSORAND_INLINE static CountRejection<BinomialLaw> Rejection(const Arguments& arguments) {
    const double p = Rarer(arguments);
    const double mean = MeanOf(arguments);
    const double whole = Floor(mean);
    const double std = Sqrt(mean * (1 - p));
    const double b = Fma(std, 2.53, 1.15);
    BinomialLaw law{mean, whole, Trials(arguments), 0};
    law.peak = law.LogMass(Floor(mean - whole + p));
    return {.law = law,
            .a = Fma(p, 0.01, Fma(b, 0.0248, -0.0873)),
            .b = b,
            .centre = mean - whole + 0.5,
            .sure = 0.92 - 4.2 / b,
            .height = (2.83 + 5.1 / b) * std,
            .least = -Min(whole, CountReach(std)),
            .greatest = Min(law.n - whole, CountReach(std)),
            .base = BaseAt(IntegerFrom63Bits(whole), arguments)};
  }

  // Successes and failures are two Poisson counts, given their sum.
  TENSORAND_INLINE double LogMass(double offset) const {
    const double excess = offset - (mean - whole);
    return LogPoissonMass(whole + offset, mean, excess) +
           LogPoissonMass(n - whole - offset, n - mean, -excess) - peak;
  }

  double mean;
  double whole;
  double n;
  double peak;
};

template <typename Use>
absl::Status ChooseSampler(const Binomial& binomial, const SampledTensor& tensor, const Use& use) {
  if (!tensor.varying) {
    TENSORAND_RETURN_IF_ERROR(CheckCountFits("n", static_cast<double>(binomial.n), tensor.dtype));
  }
  return UseCounts<BinomialLaw>(binomial, tensor, use);
}

}  // namespace native
}  // namespace tensorand
