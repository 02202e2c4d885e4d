// NumPy's Poisson, which Generator and RandomState share.
#pragma once

#include "kernels/distributions/poisson.h"
#include "kernels/math/elementary.h"
#include "kernels/streams/engines/glibc_log.h"
#include "kernels/streams/numpy/fraction.h"

namespace tensorand::frameworks {

template <typename T>
struct NumpyPoisson {
  using Parameters = Poisson;

  template <typename Engine>
  TENSORAND_INLINE static T Sample(Engine& engine, const Poisson& poisson) {
    if (poisson.rate == 0) return 0;
    return poisson.rate < 10 ? ByProducts(engine, poisson.rate) : ByRejection(engine, poisson.rate);
  }

 private:
  template <typename Engine>
  static T ByProducts(Engine& engine, double rate) {
    const double least = Exp(-rate);
    double product = 1;
    for (T count = 0;; ++count) {
      product *= NextFraction(engine);
      if (product <= least) return count;
    }
  }

  // Hörmann's PTRS ("The transformed rejection method for generating Poisson random variables",
  // 1993). At a large rate the terms of the mass nearly cancel, and their last bits then decide. So
  // they are rounded in NumPy's order, and with its C library's logarithm.
  template <typename Engine>
  static T ByRejection(Engine& engine, double rate) {
    const double b = 0.931 + 2.53 * Sqrt(rate);
    const double a = 0.02483 * b - 0.059;
    while (true) {
      const double u = NextFraction(engine) - 0.5;
      const double v = NextFraction(engine);
      const double edge = 0.5 - Abs(u);
      const double count = Floor((2 * a / edge + b) * u + rate + 0.43);
      if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<T>(count);
      if (count < 0 || count >= 0x1p63 || (edge < 0.013 && v > edge)) continue;
      const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
      const double log_mass = count * GlibcLog(rate) - rate - LogGamma(count + 1);
      if (height == 0 || Log(height) <= log_mass) return static_cast<T>(count);
    }
  }

  // Stirling's series, for a whole x. It needs 7 or more, so a smaller x is raised to that.
  static double LogGamma(double x) {
    double passed = 1;
    while (x < 7) passed *= x++;
    const double inverse_square = (1 / x) * (1 / x);
    const double series = Polynomial(inverse_square, -174611.0 / 125400, 43867.0 / 244188,
                                     -3617.0 / 122400, 1.0 / 156, -691.0 / 360360, 1.0 / 1188,
                                     -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12);
    constexpr double kLogTwoPi = 1.8378770664093453;
    return series / x + kLogTwoPi / 2 + (x - 0.5) * GlibcLog(x) - x - Log(passed);
  }
};

}  // namespace tensorand::frameworks
