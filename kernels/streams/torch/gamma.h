// torch._standard_gamma, by Marsaglia and Tsang's method.
#pragma once

#include <limits>

#include "kernels/distributions/gamma.h"
#include "kernels/streams/torch/randoms.h"

namespace tensorand::frameworks {

template <typename T>
struct TorchGamma {
  using Parameters = Gamma;

  // No value is below the dtype's least normal number.
  static constexpr Wide<T> kLeast =
      std::is_same_v<T, Float16> ? 0x1p-14F : std::numeric_limits<Wide<T>>::min();

  // PyTorch has no scale, so that multiplies the finished value.
  template <typename Engine>
  TENSORAND_INLINE static T Sample(Engine& engine, const Gamma& gamma) {
    const Wide<T> standard = Standard(engine, Rounded<T>(gamma.concentration));
    return RoundTo<T>(Max(standard, Wide<T>{kLeast}) * Rounded<T>(gamma.scale));
  }

  template <typename Engine>
  TENSORAND_INLINE static Wide<T> Standard(Engine& engine, Wide<T> a) {
    auto randoms = RandomsOf<T>(engine);
    using Real = typename decltype(randoms)::Real;
    if (!(a > 0)) return 0;
    Real factor = 1;
    if (a < 1) {
      factor = randoms.Pow(Real{1} - randoms.Uniform(), Real{1 / a});
      a = Rounded<T>(a + 1);
    }
    const Real mode = a - 1.0F / 3;
    const Real spread = 1 / Sqrt(9 * mode);
    while (true) {
      const Real z = randoms.Normal();
      const Real root = randoms.MultiplyAdd(spread, z, Real{1});
      if (root <= 0) continue;
      const Real cube = root * root * root;
      const Real u = Real{1} - randoms.Uniform();
      const Real square = z * z;
      if (u < randoms.MultiplyAdd(-0.0331F * square, square, Real{1}) || u == 0 ||
          randoms.Log(u) < square / 2 + mode * (1 - cube + randoms.Log(cube))) {
        return Rounded<T>(factor * mode * cube);
      }
    }
  }
};

}  // namespace tensorand::frameworks
