#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/shifted.h"

namespace tensorand {

// An exponential with a random sign.
struct Laplace {
  static constexpr std::string_view kName = "laplace";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double loc = 0;
  double scale = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"loc", &Laplace::loc, "The mean"},
                      Parameter{"scale", &Laplace::scale, "Multiplies the distance from loc"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    return native::CheckShifted(loc, scale, dtype);
  }

  template <typename Word>
  TENSORAND_INLINE static auto Standard(Word word) {
    return CopySign(MinusLog(Abs(native::SignedUnit(word))), native::SignedUnit(word));
  }
};

namespace native {

template <typename Real>
using LaplaceMethod = ShiftedMethod<Laplace, Real>;

template <typename Use>
absl::Status ChooseSampler(const Laplace& laplace, const SampledTensor& tensor, const Use& use) {
  return UseMethod<LaplaceMethod>(laplace, tensor, use);
}

}  // namespace native
}  // namespace tensorand
