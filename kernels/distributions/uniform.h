#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/distributions/support/element.h"

namespace tensorand {

// Real numbers with low <= x < high. Both parts of a complex number are drawn this way.
struct Uniform {
  static constexpr std::string_view kName = "uniform";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = JoinDTypes(kEveryFloatDType, kComplexDTypes);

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

  TENSORAND_INLINE Wide<T> Stretched(Word word) const {
    return Clamp(Fma(Steps(word) * unit, width, low), least, greatest);
  }

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = RoundTo<T>(Stretched(words[0]));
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

// The least and the greatest value that a draw may give.
struct Extremes {
  double least;
  double greatest;
};

TENSORAND_INLINE Extremes ExtremesOf(const Uniform& uniform, const FloatFormat& format) {
  const auto [low, high] = uniform;
  const auto below =
      BitCast<double>(high > 0 ? BitCast<uint64_t>(high) - 1 : BitCast<uint64_t>(-Abs(high)) + 1);
  const double nearest = format.Nearest(low);
  return {low == high ? nearest : format.Up(low), low == high ? nearest : format.Down(below)};
}

// The general form, for bounds that ChooseSampler accepts.
template <typename T>
TENSORAND_INLINE UniformSampler<T> MakeUniformSampler(const Uniform& uniform,
                                                      const FloatFormat& format) {
  using Real = Wide<T>;
  constexpr Real kUnit = Real{1} / (uint64_t{1} << UniformSampler<T>::kBits);
  const auto [low, high] = uniform;
  const auto [least, greatest] = ExtremesOf(uniform, format);
  const bool halve = high - low > std::numeric_limits<Real>::max();
  return {
      .unit = halve ? 2 * kUnit : kUnit,
      .width = static_cast<Real>(halve ? high / 2 - low / 2 : high - low),
      .low = static_cast<Real>(low),
      .least = static_cast<Real>(least),
      .greatest = static_cast<Real>(greatest),
  };
}

template <typename T>
UniformSampler<T> MakeUniformSampler(const Uniform& uniform) {
  return MakeUniformSampler<T>(uniform, TraitsOf(DTypeOf<T>()).format);
}

// Float16 stands here for every narrow dtype.
template <typename T>
struct UniformMethod {
  using Value = Wide<T>;
  using Word = typename UniformSampler<T>::Word;
  static constexpr int kWords = 1;

  TENSORAND_INLINE UniformMethod(const Arguments& arguments, const OutputType& type)
      : sampler(MakeUniformSampler<T>({arguments.real(0), arguments.real(1)}, type.format)) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    return {sampler.Stretched(words[0])};
  }

  UniformSampler<T> sampler;
};

template <typename Use>
absl::Status ChooseSampler(const Uniform& uniform, const SampledTensor& tensor, const Use& use) {
  const auto [least, greatest] = ExtremesOf(uniform, TraitsOf(tensor.dtype).format);
  if (least > greatest && !tensor.varying) {
    return NoValueBetween(uniform.low, uniform.high, tensor.dtype);
  }
  if (NeedsMethod(tensor)) {
    return SizeOf(tensor.dtype) <= 2 ? UseMethod<UniformMethod<Float16>>(uniform, tensor, use)
                                     : UseMethod<UniformMethod>(uniform, tensor, use);
  }
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    if constexpr (!kIsHalf<T>) {
      if (uniform.low == 0 && uniform.high == 1) return use(UnitSampler<T>{});
    }
    return use(MakeUniformSampler<T>(uniform));
  });
}

}  // namespace native
}  // namespace tensorand
