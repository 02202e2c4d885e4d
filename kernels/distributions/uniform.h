#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand {

// Real numbers with low <= x < high. Both parts of a complex number are drawn this way.
struct Uniform {
  static constexpr std::string_view kName = "uniform";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = JoinDTypes(kFloatDTypes, kComplexDTypes);

  double low = 0;
  double high = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"low", &Uniform::low, "The least value"},
                      Parameter{"high", &Uniform::high, "Values are below it"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckFinite("low", low, dtype));
    TENSORAND_RETURN_IF_ERROR(CheckFinite("high", high, dtype));
    if (high < low) return InvalidField("high", Shortest(high), " is below low, ", Shortest(low));
    return absl::OkStatus();
  }
};

namespace native {

template <typename T>
struct UniformSampler {
  using Value = T;
  using Word = std::conditional_t<kIsHalf<T>, uint16_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = true;
  static constexpr int kBits = kIsHalf<T> ? 16 : sizeof(T) == 4 ? 24 : 53;

  Wide<T> unit;  // 2^-kBits; twice that if `width` had to be halved to stay finite
  Wide<T> width;
  Wide<T> low;
  Wide<T> least;
  Wide<T> greatest;

  // The word's top kBits, exactly.
  TENSORAND_INLINE static Wide<T> Steps(Word word) {
    const Word top = word >> (8 * sizeof(Word) - kBits);
    if constexpr (kBits == 53) {
      return DoubleFrom53Bits(top);
    } else {
      return static_cast<float>(static_cast<int32_t>(top));
    }
  }

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = RoundTo<T>(Clamp(Fma(Steps(words[0]) * unit, width, low), least, greatest));
  }
};

// What UniformSampler gives on [0, 1), in half the operations.
template <typename T>
struct UnitSampler {
  using Value = T;
  using Word = typename UniformSampler<T>::Word;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = true;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    constexpr T kUnit = T{1} / (uint64_t{1} << UniformSampler<T>::kBits);
    out[0] = UniformSampler<T>::Steps(words[0]) * kUnit;
  }
};

// The least and the greatest value of the dtype that a uniform draw may give.
inline std::pair<double, double> Extremes(const Uniform& uniform, DType dtype) {
  const auto [low, high] = uniform;
  if (low == high) return {NearestValue(dtype, low), NearestValue(dtype, low)};
  return {LeastValueFrom(dtype, low), GreatestValueUpTo(dtype, std::nextafter(high, low))};
}

// The general form, for bounds that ChooseSampler accepts.
template <typename T>
UniformSampler<T> MakeUniformSampler(const Uniform& uniform) {
  using Real = Wide<T>;
  const auto [low, high] = uniform;
  const auto [least, greatest] = Extremes(uniform, DTypeOf<T>());
  const bool halve = high - low > std::numeric_limits<Real>::max();
  return {
      .unit = std::ldexp(Real{halve ? 2.0F : 1.0F}, -UniformSampler<T>::kBits),
      .width = static_cast<Real>(halve ? high / 2 - low / 2 : high - low),
      .low = static_cast<Real>(low),
      .least = static_cast<Real>(least),
      .greatest = static_cast<Real>(greatest),
  };
}

template <typename Use>
absl::Status ChooseSampler(const Uniform& uniform, const SampledTensor& tensor, const Use& use) {
  const auto [least, greatest] = Extremes(uniform, tensor.dtype);
  if (least > greatest) return NoValueBetween(uniform.low, uniform.high, tensor.dtype);
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    if constexpr (!kIsHalf<T>) {
      if (uniform.low == 0 && uniform.high == 1) return use(UnitSampler<T>{});
    }
    return use(MakeUniformSampler<T>(uniform));
  });
}

}  // namespace native
}  // namespace tensorand
