#pragma once

#include <cstdint>

#include "kernels/distributions/randint.h"

namespace tensorand {

// The engine's own words, one to an element.
struct RawBits {
  static constexpr std::string_view kName = "bits";
  static constexpr DType kDefaultDType = DType::kInt32;
  static constexpr std::array kNativeDTypes = {DType::kInt32};

  static constexpr auto Parameters() { return std::tuple{}; }

  static absl::Status Check(DType /*dtype*/, int64_t /*elements*/) { return absl::OkStatus(); }
};

namespace native {

template <typename Use>
absl::Status ChooseSampler(const RawBits& /*bits*/, const SampledTensor& /*tensor*/,
                           const Use& use) {
  return use(MakeRandIntSampler<uint32_t, uint32_t>(0, int64_t{1} << 32));
}

}  // namespace native
}  // namespace tensorand
