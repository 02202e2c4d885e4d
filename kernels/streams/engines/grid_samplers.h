// cuRAND's conversions of Philox words, with the frameworks' own last steps.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>
#include <variant>

#include "kernels/streams/engines/cuda_functions.h"
#include "kernels/streams/engines/grid.h"
#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks {

// In (0, 1].
template <typename Real>
TENSORAND_INLINE Real GridFraction(const uint32_t* words) {
  if constexpr (sizeof(Real) == 4) {
    return Fma(static_cast<float>(words[0]), 0x1p-32F, 0x1p-33F);
  } else {
    return Fma(DoubleFrom53Bits(words[0] ^ (uint64_t{words[1]} << 21)), 0x1p-53, 0x1p-54);
  }
}

template <typename T>
struct GridUniform {
  using Value = T;
  static constexpr int kWords = sizeof(Wide<T>) / sizeof(uint32_t);
  static constexpr int kValues = 1;

  Interval<T> interval;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = interval(GridFraction<Wide<T>>(words));
  }
};

// Box and Muller's method: the first fraction gives a radius, the second an angle.
template <typename T, bool kHardware>
struct GridNormal {
  using Value = T;
  using Real = Wide<T>;
  static constexpr int kWords = 2 * sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 2;

  Real mean;
  Real std;

  struct Polar {
    Real logarithm;
    SineCosine<Real> direction;
  };

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    Place(PolarOf(GridFraction<Real>(words), Angle(words + kWords / 2)), out);
  }

  TENSORAND_INLINE void Place(Polar polar, Value* out) const {
    const Real radius = Sqrt(-2 * polar.logarithm);
    out[0] = RoundTo<T>(Fma(polar.direction.sine * radius, std, mean));
    out[1] = RoundTo<T>(Fma(polar.direction.cosine * radius, std, mean));
  }

  // In radians for float, and in half turns for double.
  TENSORAND_INLINE static Real Angle(const uint32_t* words) {
    if constexpr (sizeof(Real) == 4) {
      constexpr float kStep = 2 * std::numbers::pi_v<float> * 0x1p-32F;
      return Fma(static_cast<float>(words[0]), kStep, kStep / 2);
    } else {
      return 2 * GridFraction<double>(words);
    }
  }

  TENSORAND_INLINE static Polar PolarOf(Real fraction, Real angle) {
    if constexpr (kHardware && sizeof(Real) == 4) {
      return {CudaLog(fraction), CudaFastSinCos(angle)};
    } else if constexpr (kHardware) {
      return {CudaLog(fraction), CudaSinCosPi(angle)};
    } else if constexpr (sizeof(Real) == 4) {
      return {CephesLog(fraction), CephesSinCos(angle)};
    } else {
      return {Log(fraction), SinCosPi(angle)};
    }
  }
};

// PyTorch's, in the GPU's own arithmetic. It keeps off 0.
template <typename T>
struct GridExponential {
  using Value = T;
  using Real = Wide<T>;
  static constexpr int kWords = sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 1;
  static constexpr Real kLeast = std::numeric_limits<Real>::epsilon() / 2;

  Real minus_mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const Real fraction = GridFraction<Real>(words);
    Real logarithm;
    if constexpr (kWords == 1) {
      logarithm = CudaFastLog(fraction);
    } else {
      logarithm = CudaLog(fraction);
    }
    out[0] = RoundTo<T>(minus_mean * (fraction >= 1 - kLeast ? -kLeast : logarithm));
  }
};

// Paddle's in float64, whose logarithm is only a float's.
struct GridRoughExponential {
  using Value = double;
  static constexpr int kWords = 2;
  static constexpr int kValues = 1;
  static constexpr double kLeast = GridExponential<double>::kLeast;

  double minus_mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const auto fraction = GridFraction<double>(words);
    const double logarithm = CudaLog(static_cast<float>(fraction));
    out[0] = minus_mean * (fraction >= 1 - kLeast ? -kLeast : logarithm);
  }
};

// That of PyTorch 2.16 below float64, which is -log(1 - u). The least values come from a series.
template <typename T>
struct GridComplementExponential {
  using Value = T;
  static constexpr int kWords = 1;
  static constexpr int kValues = 1;
  static constexpr float kLeast = std::is_same_v<T, Float16> ? 0x1p-24F : 0;

  float mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const bool is_small = words[0] < 0xFFFFFFU;
    const uint32_t word = is_small ? words[0] : ~words[0];
    const float v = GridFraction<float>(&word);
    const float wait = is_small ? v * Polynomial(v, 1.0F / 3, 0.5F, 1.0F) : -CudaFastLog(v);
    out[0] = RoundTo<T>(mean * Max(wait, kLeast));
  }
};

template <typename T>
struct GridLogNormal {
  using Value = T;
  using Real = Wide<T>;
  static constexpr int kWords = GridNormal<Real, true>::kWords;
  static constexpr int kValues = 2;

  GridNormal<Real, true> normal;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    std::array<Real, kValues> powers{};
    normal(words, powers.data());
    TENSORAND_UNROLL
    for (int i = 0; i < kValues; ++i) {
      if constexpr (sizeof(Real) == 4) {
        out[i] = RoundTo<T>(CudaFastExp(powers[i]));
      } else {
        out[i] = CudaExp(powers[i]);
      }
    }
  }
};

template <typename T>
struct GridCauchy {
  using Value = T;
  using Real = Wide<T>;
  static constexpr int kWords = sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 1;

  Real loc;
  Real scale;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    constexpr Real kPi = std::numbers::pi_v<Real>;
    const Real fraction = GridFraction<Real>(words);
    Real tangent;
    if constexpr (kWords == 1) {
      tangent = CudaFastTan(kPi * (Clamp(fraction, 0x1p-23F, 1 - 0x1p-23F) - 0.5F));
    } else {
      tangent = CudaTan(kPi * (fraction - 0.5));
    }
    out[0] = RoundTo<T>(Fma(scale, tangent, loc));
  }
};

// Integers go by width alone, as unsigned. Every dtype but float64 is computed in float32.
template <typename T>
struct GridGeometric {
  using Value = T;
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  static constexpr int kWords = sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 1;

  Real log_of_failure;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    Real logarithm;
    if constexpr (kWords == 1) {
      logarithm = CudaFastLog(GridFraction<Real>(words));
    } else {
      logarithm = CudaLog(GridFraction<Real>(words));
    }
    const Real trials = -Floor(-(logarithm / log_of_failure));
    if constexpr (std::is_integral_v<T>) {
      out[0] = static_cast<T>(static_cast<int32_t>(trials));
    } else {
      out[0] = RoundTo<T>(trials);
    }
  }
};

// The fraction is rounded to the dtype before it is stretched, in double.
template <typename T>
struct GridSlope {
  using Value = T;
  static constexpr int kWords = sizeof(Wide<T>) / sizeof(uint32_t);
  static constexpr int kValues = 1;

  double low;
  double width;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = RoundTo<T>(Fma(double{Rounded<T>(GridFraction<Wide<T>>(words))}, width, low));
  }
};

template <typename Bits, typename Real = float>
struct GridBernoulli {
  using Value = Bits;
  static constexpr int kWords = sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 1;

  Real p;
  Bits one;  // in the output's dtype

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = GridFraction<Real>(words) < p ? one : Bits{};
  }
};

// The values that one block yields.
template <typename Sampler>
inline constexpr int kLanesOf = 4 / Sampler::kWords * Sampler::kValues;

using GridSampler = std::variant<
    GridUniform<Float16>, GridUniform<BFloat16>, GridUniform<float>, GridUniform<double>,
    //
    GridNormal<Float16, false>, GridNormal<BFloat16, false>, GridNormal<float, false>,
    GridNormal<double, false>, GridNormal<Float16, true>, GridNormal<BFloat16, true>,
    GridNormal<float, true>, GridNormal<double, true>,
    //
    GridExponential<Float16>, GridExponential<BFloat16>, GridExponential<float>,
    GridExponential<double>, GridRoughExponential,
    //
    GridComplementExponential<Float16>, GridComplementExponential<BFloat16>,
    GridComplementExponential<float>,
    //
    GridLogNormal<Float16>, GridLogNormal<BFloat16>, GridLogNormal<float>, GridLogNormal<double>,
    //
    GridCauchy<Float16>, GridCauchy<BFloat16>, GridCauchy<float>, GridCauchy<double>,
    //
    GridGeometric<Float16>, GridGeometric<BFloat16>, GridGeometric<float>, GridGeometric<double>,
    GridGeometric<uint8_t>, GridGeometric<uint16_t>, GridGeometric<uint32_t>,
    GridGeometric<uint64_t>,
    //
    GridSlope<Float16>, GridSlope<BFloat16>, GridSlope<float>, GridSlope<double>,
    //
    GridBernoulli<uint8_t>, GridBernoulli<uint16_t>, GridBernoulli<uint32_t>,
    GridBernoulli<uint64_t>, GridBernoulli<uint64_t, double>,
    //
    ModuloSampler<uint8_t, uint32_t>, ModuloSampler<uint16_t, uint32_t>,
    ModuloSampler<uint32_t, uint32_t>, ModuloSampler<uint64_t, uint32_t>,
    ModuloSampler<Float16, uint32_t>, ModuloSampler<BFloat16, uint32_t>,
    ModuloSampler<float, uint32_t>, ModuloSampler<double, uint32_t>,
    ModuloSampler<uint32_t, uint64_t>, ModuloSampler<uint64_t, uint64_t>,
    ModuloSampler<double, uint64_t>>;

// All that a kernel needs to know of a draw.
struct GridDraw {
  Grid grid;
  GridSampler sampler;
  uint64_t parts = 1;  // an element's values that lie side by side in one plane
};

}  // namespace tensorand::frameworks
