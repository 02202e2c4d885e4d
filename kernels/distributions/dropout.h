#pragma once

#include <cstdint>

#include "kernels/distributions/bernoulli.h"

namespace tensorand {

// Dropout's mask: 0 with probability p, otherwise 1.
struct Dropout {
  static constexpr std::string_view kName = "dropout";
  static constexpr DType kDefaultDType = DType::kBool;
  static constexpr auto kNativeDTypes = JoinDTypes(std::array{DType::kBool}, kFloatDTypes);

  double p = 0.5;
  int64_t pack = 0;

  static constexpr auto Parameters() {
    return std::tuple{
        Parameter{"p", &Dropout::p, "The probability of a zero"},
        Setting("pack", &Dropout::pack,
                "On torch-cuda, the most elements that a thread takes; 0 follows the dtype")};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    if (pack != 0 && pack != 1 && pack != 2 && pack != 4 && pack != 8) {
      return InvalidField("pack", "must be 0, 1, 2, 4 or 8, not ", pack);
    }
    return Bernoulli{p}.Check(dtype, elements);
  }

  Bernoulli Kept() const { return {1 - p}; }
};

namespace native {

struct DropoutMethod : BernoulliMethod {
  TENSORAND_INLINE DropoutMethod(const Arguments& arguments, const OutputType& /*type*/)
      : BernoulliMethod(1 - arguments.real(0)) {}
};

template <typename Use>
absl::Status ChooseSampler(const Dropout& dropout, const SampledTensor& tensor, const Use& use) {
  if (tensor.varying) return use(VaryingFor<DropoutMethod>(dropout, tensor.dtype));
  return ChooseSampler(dropout.Kept(), tensor, use);
}

}  // namespace native
}  // namespace tensorand
