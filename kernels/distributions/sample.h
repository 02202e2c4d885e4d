#pragma once

#include <cstdint>

#include "kernels/distributions/permutation.h"

namespace tensorand {

// Integers below n, no two of which are the same. The whole tensor is one sample.
struct Sample {
  static constexpr std::string_view kName = "sample";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = kEveryIntegerDType;

  int64_t n = 1;
  bool shuffle = true;

  static constexpr auto Parameters() {
    return std::tuple{
        Parameter{"n", &Sample::n, "Values are below it", /*required=*/true,
                  /*may_be_tensor=*/false},
        Setting("shuffle", &Sample::shuffle, "Whether their order too must be random")};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    if (n >= elements) return Permutation::Check(dtype, n);
    return InvalidField("n", "there are not ", elements, " different integers from 0 below ", n);
  }
};

namespace native {

// The beginning of the permutation of n.
template <typename Use>
absl::Status ChooseSampler(const Sample& sample, SampledTensor tensor, const Use& use) {
  constexpr int64_t kLongest = int64_t{1} << 62;
  if (sample.n > kLongest) return InvalidField("n", "must be at most ", kLongest, " on native");
  tensor.elements = sample.n;
  return ChooseSampler(Permutation{}, tensor, use);
}

}  // namespace native
}  // namespace tensorand
