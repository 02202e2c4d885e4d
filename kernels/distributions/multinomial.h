#pragma once

#include <cstdint>

#include "kernels/distributions/binomial.h"

namespace tensorand {

// How many of n trials fall in each category of the last dimension. As in NumPy, the last category
// has the probability that the others leave.
struct Multinomial {
  static constexpr std::string_view kName = "multinomial";
  static constexpr DType kDefaultDType = DType::kInt64;

  int64_t n = 1;
  double p = 0;

  static constexpr auto Parameters() {
    return std::tuple{
        Parameter{"n", &Multinomial::n, "How many trials a row has", /*required=*/true},
        Parameter{"p", &Multinomial::p, "The probability of each category", /*required=*/true}};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    return Binomial{n, p}.Check(dtype, elements);
  }
};

template <>
inline constexpr RowForm kRowFormOf<Multinomial> = RowForm::kAligned;

}  // namespace tensorand
