// Distributions that are a standard one, scaled and shifted.
#pragma once

#include <cmath>

#include "kernels/distributions/support/element.h"

namespace tensorand::native {

// For standard values that are within ExponentialReach of 0.
inline absl::Status CheckShifted(double loc, double scale, DType dtype) {
  TENSORAND_RETURN_IF_ERROR(CheckFinite("loc", loc, dtype));
  TENSORAND_RETURN_IF_ERROR(CheckNotNegative("scale", scale));
  return CheckReach("scale", std::abs(loc) + ExponentialReach(dtype) * scale, dtype);
}

// D::Standard(word) gives the standard value.
template <typename D, typename Real>
struct ShiftedMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 1;

  TENSORAND_INLINE ShiftedMethod(const Arguments& arguments, const OutputType& /*type*/)
      : loc(static_cast<Real>(arguments.real(0))), scale(static_cast<Real>(arguments.real(1))) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return {Fma(D::Standard(words[0]), scale, loc)};
  }

  Real loc;
  Real scale;
};

}  // namespace tensorand::native
