#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/shifted.h"

namespace tensorand {

// The tangent of a uniform angle. Its tails are so heavy that it has no mean.
struct Cauchy {
  static constexpr std::string_view kName = "cauchy";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr std::array kNativeDTypes = {DType::kBFloat16, DType::kFloat32, DType::kFloat64};

  double loc = 0;
  double scale = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"loc", &Cauchy::loc, "The median"},
                      Parameter{"scale", &Cauchy::scale, "The distance from loc to a quartile"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckFinite("loc", loc, dtype));
    return CheckNotNegative("scale", scale);
  }

  // Half of the values are reciprocals of the others, so the tails are as fine as the centre.
  template <typename Word>
  TENSORAND_INLINE static auto Standard(Word word) {
    const auto angle = SinCosOctant(native::SignedUnit(word));
    const bool far = (word & 1U) != 0;
    return (far ? angle.cosine : angle.sine) / (far ? angle.sine : angle.cosine);
  }
};

namespace native {

template <typename Real>
using CauchyMethod = ShiftedMethod<Cauchy, Real>;

template <typename Use>
absl::Status ChooseSampler(const Cauchy& cauchy, const SampledTensor& tensor, const Use& use) {
  if (!tensor.varying) {
    const double farthest = tensor.dtype == DType::kFloat64 ? 1.15e16 : 5.47e9;
    const double reach = std::abs(cauchy.loc) + farthest * cauchy.scale;
    TENSORAND_RETURN_IF_ERROR(CheckReach("scale", reach, tensor.dtype));
  }
  return UseMethod<CauchyMethod>(cauchy, tensor, use);
}

}  // namespace native
}  // namespace tensorand
