// What the Poisson and the binomial distribution share. All of it is in double.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/element.h"

namespace tensorand::native {

inline constexpr auto kCountDTypes = JoinDTypes(kEveryIntegerDType, kFloatDTypes);

// Below this mean a count is searched for from 0. From it on, it is drawn by rejection.
inline constexpr double kLeastLargeMean = 10;
inline constexpr int kMostTerms = 48;

// No count is further from its mean than this. That leaves out less than 10^-17 of the mass.
TENSORAND_INLINE double CountReach(double std) { return Floor(9.9 * std) + kMostTerms; }

inline absl::Status CheckCountFits(std::string_view field, double reach, DType dtype) {
  if (reach <= static_cast<double>(ExactIntegers(dtype).greatest)) return absl::OkStatus();
  return InvalidField(field, "values reach ", Shortest(reach), ", but ", Name(dtype),
                      " counts exactly only to ", ExactIntegers(dtype).greatest);
}

// ln(k!) less Stirling's approximation, for a whole k >= 1.
TENSORAND_INLINE double StirlingError(double k) {
  const double x = 1 / k;
  const double series = x * Polynomial(x * x, 1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                       1.0 / 1260, -1.0 / 360, 1.0 / 12);
  constexpr std::array kFirst = {0.08106146679532726,  0.0413406959554093,   0.02767792568499834,
                                 0.020790672103765093, 0.016644691189821193, 0.013876128823070748,
                                 0.01189670994589177};
  // With masks, because a chain of choices would not be vectorised.
  uint64_t listed = 0;
  TENSORAND_UNROLL
  for (size_t i = 0; i < kFirst.size(); ++i) {
    listed |=
        BitCast<uint64_t>(kFirst[i]) & -static_cast<uint64_t>(k == static_cast<double>(i + 1));
  }
  return k > kFirst.size() ? series : BitCast<double>(listed);
}

// The logarithm of the Poisson mass at k, which is `excess` above the mean. Nothing large cancels
// in this form (C. Loader, "Fast and Accurate Computation of Binomial Probabilities", 2000).
TENSORAND_INLINE double LogPoissonMass(double k, double mean, double excess) {
  const double count = Max(k, 1.0);
  const double v = excess / (count + mean);
  const double near = Fma(count * v * (v * v), AtanhSeries(v * v), excess * v);
  const double deviance = Abs(v) < 0.17 ? near : Fma(count, Log(count / mean), -excess);
  const double mass = Fma(Log(count * 0x1.921fb54442d18p2), -0.5, -deviance) - StirlingError(count);
  return k > 0 ? mass : -mean;
}

// What is added to a count's base: the offset, or minus it if the failures were counted.
struct CountBase {
  int64_t base;
  int64_t flip = 0;  // or -1

  TENSORAND_INLINE int64_t operator+(int64_t offset) const {
    return static_cast<int64_t>(
        static_cast<uint64_t>(base) +
        (static_cast<uint64_t>(offset ^ flip) - static_cast<uint64_t>(flip)));
  }
};

// Inverts the distribution function. Mass k is mass k - 1 times (trials - step (k - 1)) odds / k.
struct CountSearch {
  using Value = int64_t;
  using Word = uint64_t;
  static constexpr int kWords = 2;  // as many as rejection takes, so that no two elements share one

  template <int kTerms>
  TENSORAND_INLINE Attempt<Value> Search(Word word) const {
    const double u = OpenUnitInterval(word);
    double mass = first_mass;
    double sum = mass;
    int64_t count = 0;
    TENSORAND_UNROLL
    for (int k = 1; k <= kTerms; ++k) {
      count += u >= sum ? 1 : 0;
      mass *= Fma(step, 1.0 - k, trials) * odds * (1.0 / k);
      sum += mass;
    }
    return {base + count, count < kTerms};
  }

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const { return Search<14>(words[0]); }
  TENSORAND_INLINE Attempt<Value> Settle(const Word* words) const {
    return Search<kMostTerms>(words[0]);
  }

  double first_mass;
  double trials;
  double step;
  double odds;
  CountBase base;
};

// Transformed rejection (W. Hörmann, 1993), in offsets from the whole part of the mean, so that it
// stays exact beyond 2^53. Law::LogMass(offset) is the height that the hat is scaled for.
template <typename Law>
struct CountRejection {
  using Value = int64_t;
  using Word = uint64_t;
  static constexpr int kWords = 2;

  template <bool kFully>
  TENSORAND_INLINE Attempt<Value> Test(const Word* words) const {
    const double u = OpenUnitInterval(words[0]) - 0.5;
    const double v = OpenUnitInterval(words[1]);
    const double edge = 0.5 - Abs(u);
    const double slope = a / edge;
    const double proposed = Floor(Fma(Fma(slope, 2.0, b), u, centre));
    const double offset = Clamp(proposed, least, greatest);
    bool under = (edge >= 0.07) & (v <= sure);
    if constexpr (kFully) under = Log(v * height / (slope / edge + b)) <= law.LogMass(offset);
    return {base + IntegerFrom51Bits(offset), static_cast<bool>(under & (offset == proposed))};
  }

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const { return Test<false>(words); }
  TENSORAND_INLINE Attempt<Value> Settle(const Word* words) const { return Test<true>(words); }

  Law law;
  double a;
  double b;
  double centre;
  double sure;
  double height;
  double least;
  double greatest;
  CountBase base;
};

// Law has MeanOf, Search and Rejection, each of the arguments.
template <typename Law>
struct CountMethod {
  using Value = int64_t;
  using Word = uint64_t;
  static constexpr int kWords = 2;

  TENSORAND_INLINE CountMethod(const Arguments& arguments, const OutputType& /*type*/)
      : is_small(Law::MeanOf(arguments) < kLeastLargeMean),
        search(Law::Search(arguments)),
        rejection(Law::Rejection(arguments)) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return Chosen(search.Try(words), rejection.Try(words));
  }
  TENSORAND_INLINE Attempt<Value> Settle(const Word* words) const {
    return Chosen(search.Settle(words), rejection.Settle(words));
  }

  TENSORAND_INLINE Attempt<Value> Chosen(Attempt<Value> small, Attempt<Value> large) const {
    return {is_small ? small.value : large.value,
            static_cast<bool>((is_small & small.accepted) | (!is_small & large.accepted))};
  }

  bool is_small;
  CountSearch search;
  CountRejection<Law> rejection;
};

template <typename Law, typename D, typename Use>
absl::Status UseCounts(const D& distribution, const SampledTensor& tensor, const Use& use) {
  if (tensor.only_checks) return absl::OkStatus();
  if (tensor.varying) return use(VaryingFor<CountMethod<Law>>(distribution, tensor.dtype));
  const Arguments arguments = ArgumentsOf(distribution);
  if (Law::MeanOf(arguments) < kLeastLargeMean)
    return use(Fixed<CountSearch>{Law::Search(arguments)});
  return use(Fixed<CountRejection<Law>>{Law::Rejection(arguments)});
}

}  // namespace tensorand::native
