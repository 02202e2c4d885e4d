#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/shifted.h"

namespace tensorand {

// The distribution of a maximum.
struct Gumbel {
  static constexpr std::string_view kName = "gumbel";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double loc = 0;
  double scale = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"loc", &Gumbel::loc, "The mode"},
                      Parameter{"scale", &Gumbel::scale, "Multiplies the distance from loc"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    return native::CheckShifted(loc, scale, dtype);
  }

  template <typename Word>
  TENSORAND_INLINE static auto Standard(Word word) {
    return MinusLog(native::StandardExponential(word));
  }
};

namespace native {

template <typename Real>
using GumbelMethod = ShiftedMethod<Gumbel, Real>;

template <typename Use>
absl::Status ChooseSampler(const Gumbel& gumbel, const SampledTensor& tensor, const Use& use) {
  return UseMethod<GumbelMethod>(gumbel, tensor, use);
}

}  // namespace native
}  // namespace tensorand
