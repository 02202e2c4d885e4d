#pragma once

#include <cstdint>

#include "kernels/distributions/randint.h"

namespace tensorand {

// The engine's own words, one to an element.
struct RawBits {
  static constexpr std::string_view kName = "bits";
  static constexpr DType kDefaultDType = DType::kInt32;
  static constexpr std::array kNativeDTypes = {DType::kInt32, DType::kUInt32, DType::kUInt64};

  static constexpr auto Parameters() { return std::tuple{}; }

  static absl::Status Check(DType /*dtype*/, int64_t /*elements*/) { return absl::OkStatus(); }
};

namespace native {

template <typename Use>
absl::Status ChooseSampler(const RawBits& /*bits*/, const SampledTensor& tensor, const Use& use) {
  if (tensor.dtype == DType::kUInt64) return use(MakeRandIntSampler<uint64_t, uint64_t>(0, 0));
  return use(MakeRandIntSampler<uint32_t, uint32_t>(0, 0));
}

}  // namespace native
}  // namespace tensorand
