#pragma once

#include <cstdint>

#include "kernels/distributions/uniform.h"

namespace tensorand {

// The slopes of a randomised leaky ReLU. They are uniform, but PyTorch's `rrelu` rounds them in
// its own way, and may reach `high`.
struct Slope {
  static constexpr std::string_view kName = "slope";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kFloatDTypes;

  double low = 1.0 / 8;
  double high = 1.0 / 3;

  static constexpr auto Parameters() {
    return std::tuple{Setting("low", &Slope::low, "The least slope"),
                      Setting("high", &Slope::high, "No slope is above it")};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    return Uniform{low, high}.Check(dtype, elements);
  }
};

namespace native {

template <typename Use>
absl::Status ChooseSampler(const Slope& slope, const SampledTensor& tensor, const Use& use) {
  return ChooseSampler(Uniform{slope.low, slope.high}, tensor, use);
}

}  // namespace native
}  // namespace tensorand
