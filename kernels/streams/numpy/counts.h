// NumPy's Poisson and geometric counts.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/streams/numpy/standard.h"

namespace tensorand::frameworks {

class NumpyPoisson {
 public:
  explicit NumpyPoisson(double rate) : rate_(rate) {
    if (rate < 10) {
      none_ = glibc::Exp(-rate);
    } else {
      b_ = 0.931 + 2.53 * Sqrt(rate);
      a_ = 0.02483 * b_ - 0.059;
      sure_ = 0.9277 - 3.6224 / (b_ - 2);
    }
  }

  template <typename Engine>
  int64_t operator()(Engine& engine) {
    if (rate_ == 0) return 0;
    return rate_ < 10 ? ByProducts(engine) : ByRejection(engine);
  }

 private:
  template <typename Engine>
  int64_t ByProducts(Engine& engine) const {
    double product = 1;
    for (int64_t count = 0;; ++count) {
      product *= NextFraction(engine);
      if (product <= none_) return count;
    }
  }

  // Hörmann's PTRS ("The transformed rejection method for generating Poisson random variables",
  // 1993). At a large rate the terms of the mass nearly cancel, and their last bits then decide. So
  // they are rounded in NumPy's order.
  template <typename Engine>
  int64_t ByRejection(Engine& engine) {
    while (true) {
      const double u = NextFraction(engine) - 0.5;
      const double v = NextFraction(engine);
      const double edge = 0.5 - Abs(u);
      const double point = (2 * a_ / edge + b_) * u + rate_ + 0.43;
      if (edge >= 0.07 && v <= sure_) return static_cast<int64_t>(point);
      if (point < 0 || point >= 0x1p63 || (edge < 0.013 && v > edge)) continue;
      if (log_rate_ == 0) log_rate_ = glibc::Log(rate_);
      const auto count = static_cast<int64_t>(point);
      const auto real = static_cast<double>(count);
      const double height = v * (1.1239 + 1.1328 / (b_ - 3.4)) / (a_ / (edge * edge) + b_);
      if (glibc::Log(height) <= real * log_rate_ - rate_ - LogGamma(real + 1)) return count;
    }
  }

  // Stirling's series, for a whole x. It needs 7 or more, so a smaller x is raised to that.
  static double LogGamma(double x) {
    double passed = 1;
    while (x < 7) passed *= x++;
    const double inverse_square = (1 / x) * (1 / x);
    double series = 0;
    for (const double coefficient : {-3617.0 / 122400, 1.0 / 156, -691.0 / 360360, 1.0 / 1188,
                                     -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
      series = series * inverse_square + coefficient;
    }
    constexpr double kLogTwoPi = 1.8378770664093453;
    return series / x + kLogTwoPi / 2 + (x - 0.5) * glibc::Log(x) - x -
           (passed == 1 ? 0 : glibc::Log(passed));
  }

  double rate_;
  double none_ = 0;  // the probability of no event
  double a_ = 0;
  double b_ = 0;
  double sure_ = 0;
  double log_rate_ = 0;  // once it is needed
};

template <typename Engine>
class NumpyGeometric {
 public:
  explicit NumpyGeometric(double p) : p_(p) {
    if (p < 1.0 / 3) log_failure_ = kIsLegacy<Engine> ? glibc::Log(1 - p) : glibc::Log1p(-p);
  }

  int64_t operator()(Engine& engine) const {
    if (p_ >= 1.0 / 3) return BySearch(NextFraction(engine));
    const double log_fraction =
        kIsLegacy<Engine> ? glibc::Log1p(-NextFraction(engine)) : -NextExponential(engine);
    const double trials = log_fraction / log_failure_;
    if (trials >= 0x1p63) return INT64_MAX;
    const auto whole = static_cast<int64_t>(trials);
    return whole + (static_cast<double>(whole) < trials ? 1 : 0);
  }

 private:
  int64_t BySearch(double fraction) const {
    // By then the sum has stopped growing. NumPy would search for ever.
    constexpr int64_t kMost = 128;
    int64_t trials = 1;
    double mass = p_;
    double sum = p_;
    for (int unbranched = 0; unbranched < 4; ++unbranched) {
      trials += static_cast<int64_t>(fraction > sum);
      mass *= 1 - p_;
      sum += mass;
    }
    for (; fraction > sum && trials < kMost; ++trials) {
      mass *= 1 - p_;
      sum += mass;
    }
    return trials;
  }

  double p_;
  double log_failure_ = 0;
};

}  // namespace tensorand::frameworks
