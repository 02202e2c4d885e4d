#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/element.h"

namespace tensorand {

// Indices into a row of weights, each with a probability in proportion to its weight. A row of the
// tensor has the samples from one row of weights.
struct Categorical {
  static constexpr std::string_view kName = "categorical";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = kEveryIntegerDType;

  double weights = 1;
  bool replace = true;

  static constexpr auto Parameters() {
    return std::tuple{
        Parameter{"weights", &Categorical::weights, "A row for all, or for each row of the shape",
                  /*required=*/true},
        Setting("replace", &Categorical::replace, "Whether a row may have an index twice")};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    return CheckNotNegative("weights", weights);
  }
};

template <>
inline constexpr RowForm kRowFormOf<Categorical> = RowForm::kOwn;

namespace native {

// With replacement, a value is how many of its row's running sums are at most Target. Without, the
// categories race, and a row has the first of them in order of Key and then of index. Both take
// weights that have been divided by the greatest of their row.
struct CategoricalSampler {
  static constexpr bool kByRow = true;

  TENSORAND_INLINE static double Target(uint64_t word, double total) {
    return OpenUnitInterval(word) * total;
  }

  TENSORAND_INLINE static uint64_t Key(uint64_t word, double weight) {
    const uint64_t time = BitCast<uint64_t>(StandardExponential(word) / weight);
    return weight > 0 ? time : UINT64_MAX;
  }

  bool replace;
};

template <typename Use>
absl::Status ChooseSampler(const Categorical& categorical, const SampledTensor& /*tensor*/,
                           const Use& use) {
  return use(CategoricalSampler{categorical.replace});
}

}  // namespace native
}  // namespace tensorand
