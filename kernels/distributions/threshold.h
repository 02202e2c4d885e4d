#pragma once

#include <cstdint>

#include "kernels/distributions/uniform.h"

namespace tensorand {

// The fractions that PyTorch compares with a tensor of probabilities, in `bernoulli` and in
// `multinomial` with replacement. They lie in (0, 1] on torch-cuda, and elsewhere in [0, 1).
struct Threshold {
  static constexpr std::string_view kName = "threshold";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr std::array kNativeDTypes = {DType::kFloat32, DType::kFloat64};

  int64_t samples = 0;

  static constexpr auto Parameters() {
    return std::tuple{Setting("samples", &Threshold::samples,
                              "How many multinomial takes from each row; 0 for bernoulli")};
  }

  absl::Status Check(DType /*dtype*/, int64_t elements) const {
    if (samples == 0 || (samples > 0 && samples <= INT32_MAX && elements % samples == 0)) {
      return absl::OkStatus();
    }
    return InvalidField("samples", "must be 0, or a 32-bit divisor of the ", elements,
                        " elements, not ", samples);
  }
};

namespace native {

template <typename Use>
absl::Status ChooseSampler(const Threshold& /*threshold*/, const SampledTensor& tensor,
                           const Use& use) {
  return ChooseSampler(Uniform{}, tensor, use);
}

}  // namespace native
}  // namespace tensorand
