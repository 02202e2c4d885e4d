// cuRAND's conversions of Philox words, with the frameworks' own last steps.
#pragma once

#include <cstdint>
#include <numbers>
#include <variant>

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
template <typename T>
struct GridNormal {
  using Value = T;
  using Real = Wide<T>;
  static constexpr int kWords = 2 * sizeof(Real) / sizeof(uint32_t);
  static constexpr int kValues = 2;

  Real mean;
  Real std;
  bool hardware;  // can be set only on a GPU

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const Polar polar = PolarOf(GridFraction<Real>(words), Angle(words + kWords / 2));
    const Real radius = Sqrt(-2 * polar.logarithm);
    out[0] = RoundTo<T>(Fma(polar.direction.sine * radius, std, mean));
    out[1] = RoundTo<T>(Fma(polar.direction.cosine * radius, std, mean));
  }

  struct Polar {
    Real logarithm;
    SineCosine<Real> direction;
  };

  // In radians for float, and in half turns for double.
  TENSORAND_INLINE static Real Angle(const uint32_t* words) {
    if constexpr (sizeof(Real) == 4) {
      constexpr float kStep = 2 * std::numbers::pi_v<float> * 0x1p-32F;
      return Fma(static_cast<float>(words[0]), kStep, kStep / 2);
    } else {
      return 2 * GridFraction<double>(words);
    }
  }

  TENSORAND_INLINE Polar PolarOf(Real fraction, Real angle) const {
#ifdef __CUDA_ARCH__
    if (hardware) {
      Polar polar{log(fraction), {}};
      if constexpr (sizeof(Real) == 4) {
        __sincosf(angle, &polar.direction.sine, &polar.direction.cosine);
      } else {
        sincospi(angle, &polar.direction.sine, &polar.direction.cosine);
      }
      return polar;
    }
#endif
    if constexpr (sizeof(Real) == 4) {
      return {CephesLog(fraction), CephesSinCos(angle)};
    } else {
      return {Log(fraction), SinCosPi(angle)};
    }
  }
};

// The values that one block yields.
template <typename Sampler>
inline constexpr int kLanesOf = 4 / Sampler::kWords * Sampler::kValues;

using GridSampler =
    std::variant<GridUniform<Float16>, GridUniform<BFloat16>, GridUniform<float>,
                 GridUniform<double>,
                 //
                 GridNormal<Float16>, GridNormal<BFloat16>, GridNormal<float>, GridNormal<double>,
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
