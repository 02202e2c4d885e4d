#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "kernels/distributions/support/element.h"

namespace tensorand {

// A complex normal has `mean` on its real part, and half of the variance on each part.
struct Normal {
  static constexpr std::string_view kName = "normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = JoinDTypes(kEveryFloatDType, kComplexDTypes);

  double mean = 0;
  double std = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"mean", &Normal::mean, "The mean"},
                      Parameter{"std", &Normal::std, "The standard deviation"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckFinite("mean", mean, dtype));
    TENSORAND_RETURN_IF_ERROR(CheckFinite("std", std, dtype));
    if (std < 0) return InvalidField("std", "must not be negative, but is ", Shortest(std));
    return absl::OkStatus();
  }
};

namespace native {

// No value is further from the mean than this many standard deviations.
constexpr double NormalReach(DType dtype) {
  return TraitsOf(dtype).format.precision == 53 ? 8.572 : 6.661;
}

// Box and Muller's method: one word gives a radius and a sign, the next an angle.
template <typename T>
struct NormalSampler {
  using Value = T;
  using Real = Wide<T>;
  using Word = WordOf<Real>;
  static constexpr int kArity = 2;
  static constexpr bool kCommon = true;

  Real scale;  // sqrt(2) standard deviations
  Real even_mean;
  Real odd_mean;

  TENSORAND_INLINE static Real Begin(const Word* words) {
    return MinusLog(Abs(SignedUnit(words[0])));
  }

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    Finish(words, Begin(words), out);
  }

  TENSORAND_INLINE void Finish(const Word* words, Real begun, Value* out) const {
    // The angle covers a quarter turn. The sign and a swap of sine and cosine choose which quarter.
    const Real radius = Sqrt(begun) * CopySign(scale, BitCast<Real>(words[0]));
    const auto [sine, cosine] = SinCosOctant(SignedUnit(words[1]));
    const bool swap = (words[1] & 1U) != 0;
    out[0] = RoundTo<T>(Fma(radius, swap ? sine : cosine, even_mean));
    out[1] = RoundTo<T>(Fma(radius, swap ? cosine : sine, odd_mean));
  }
};

template <typename Real>
struct NormalMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 2;
  static constexpr bool kPairs = true;

  TENSORAND_INLINE NormalMethod(const Arguments& arguments, const OutputType& type)
      : pair{static_cast<Real>(arguments.real(1) * (type.parts == 2 ? 1 : std::numbers::sqrt2)),
             static_cast<Real>(arguments.real(0)),
             static_cast<Real>(type.parts == 2 ? 0 : arguments.real(0))} {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words, Word parity) const {
    std::array<Real, 2> values;
    pair(words, values.data());
    const Real even = values[0];
    const Real odd = values[1];
    return {parity != 0 ? odd : even};
  }

  NormalSampler<Real> pair;
};

template <typename Use>
absl::Status ChooseSampler(const Normal& normal, const SampledTensor& tensor, const Use& use) {
  const bool complex = IsComplex(tensor.dtype);
  const double scale = complex ? normal.std : normal.std * std::numbers::sqrt2;
  const double reach = NormalReach(tensor.dtype);
  if (!tensor.varying &&
      std::abs(normal.mean) + reach / std::numbers::sqrt2 * scale > LargestFinite(tensor.dtype)) {
    return InvalidField("std", "values ", reach, " standard deviations of ", Shortest(normal.std),
                        " from ", Shortest(normal.mean), " overflow ", Name(tensor.dtype));
  }
  if (NeedsMethod(tensor)) return UseMethod<NormalMethod>(normal, tensor, use);
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    const auto mean = static_cast<Wide<T>>(normal.mean);
    return use(NormalSampler<T>{static_cast<Wide<T>>(scale), mean, complex ? 0 : mean});
  });
}

}  // namespace native
}  // namespace tensorand
