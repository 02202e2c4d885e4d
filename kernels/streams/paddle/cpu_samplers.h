// Paddle's CPU samplers that reject. Its gamma and binomial are PyTorch's algorithms, computed in
// the dtype, and its Poisson is that of libstdc++.
#pragma once

#include <cstdint>
#include <numbers>
#include <optional>
#include <tuple>
#include <utility>

#include "kernels/streams/engines/glibc_math.h"
#include "kernels/streams/paddle/binomial.h"
#include "kernels/streams/paddle/fractions.h"
#include "kernels/streams/paddle/unfused_math.h"
#include "kernels/streams/torch/gamma.h"
#include "kernels/streams/torch/poisson.h"

namespace tensorand::frameworks {

// What kernels/streams/torch/randoms.h has for PyTorch.
template <typename T>
class PaddleRandoms {
 public:
  using Real = T;
  using Listed = Real;

  TENSORAND_INLINE explicit PaddleRandoms(PaddleFractions<Real>& fractions)
      : fractions_(fractions) {}

  TENSORAND_INLINE Real Uniform() { return fractions_.Next(); }
  TENSORAND_INLINE Real Fraction() { return fractions_.Next(); }
  TENSORAND_INLINE Real Normal() { return NormalPair().first; }

  // Marsaglia's polar method.
  TENSORAND_INLINE std::pair<Real, Real> NormalPair() {
    while (true) {
      const Real x = 2 * Uniform() - 1;
      const Real y = 2 * Uniform() - 1;
      const Real square = x * x + y * y;
      if (square > 1 || square == 0) continue;
      const Real scale = Sqrt(-2 * Log(square) / square);
      return {y * scale, x * scale};
    }
  }

  template <typename Number>
  TENSORAND_INLINE static Number MultiplyAdd(Number a, Number b, Number c) {
    return a * b + c;
  }

  TENSORAND_INLINE static float Log(float x) { return GlibcLog(x); }
  TENSORAND_INLINE static double Log(double x) { return glibc::Log(x); }
  TENSORAND_INLINE static float LogOfComplement(float p) { return GlibcLogOfComplement(p); }
  TENSORAND_INLINE static double LogOfComplement(double p) { return glibc::Log1p(-p); }
  TENSORAND_INLINE static Real Pow(Real x, Real y) { return glibc::Pow(x, y); }

 private:
  PaddleFractions<Real>& fractions_;
};

template <typename T>
TENSORAND_INLINE PaddleRandoms<T> RandomsOf(PaddleFractions<T>& fractions) {
  return PaddleRandoms<T>(fractions);
}

template <typename T>
struct PaddleCpuBinomial {
  using Parameters = Binomial;

  template <typename Real>
  TENSORAND_INLINE static T Sample(PaddleFractions<Real>& fractions, const Binomial& binomial) {
    return PaddleBinomial<T>(RandomsOf(fractions), binomial);
  }
};

template <typename T>
class PaddleCpuPoisson {
 public:
  using Parameters = Poisson;

  TENSORAND_INLINE static T Sample(PaddleFractions<double>& fractions, const Poisson& poisson) {
    if (poisson.rate >= 12) return static_cast<T>(Reject(RandomsOf(fractions), poisson.rate));
    const double least = glibc::Exp(-poisson.rate);
    T count = 0;
    for (double product = fractions.Next(); product > least; ++count) product *= fractions.Next();
    return count;
  }

 private:
  // Devroye's method (Non-Uniform Random Variate Generation, X.3.3, with its errata). The hat has
  // half a normal on each side of the mode, three single counts, and an exponential tail.
  TENSORAND_INLINE static double Reject(PaddleRandoms<double> randoms, double rate) {
    constexpr double kQuarterPi = std::numbers::pi / 4;
    const double mode = Floor(rate);
    const double reach =
        Floor(Clamp(Sqrt(2 * mode * glibc::Log(32 * mode / kQuarterPi)), 6.0, mode) + 0.5);
    const double span = 2 * mode + reach;
    const double inverse = 1 / span;
    const auto log_of_tail = [&](double y) { return -reach * inverse * (1 + y / 2); };
    // The hat's area up to the end of each piece.
    const double left = Sqrt(mode) * 1.2533141373155003;
    const double right = Sqrt(kQuarterPi * span) * glibc::Exp(inverse) + left;
    const double singles = right + 1 + 1 + 1.0129030479320018;
    const double area = 2 * span * glibc::Exp(log_of_tail(reach)) / reach + singles;

    std::optional<double> spare;
    while (true) {
      const double piece = area * randoms.Uniform();
      const double slack = -glibc::Log(1 - randoms.Uniform());
      double step = 0;  // from the mode
      double log_hat = 0;
      if (piece <= right) {
        double z = 0;
        if (spare) {
          z = *std::exchange(spare, std::nullopt);
        } else {
          std::tie(z, spare) = randoms.NormalPair();
        }
        const bool is_left = piece <= left;
        const double y = 1 + Abs(z) * Sqrt(is_left ? mode : span / 2);
        step = is_left ? Floor(-y) : -Floor(-y);
        log_hat = is_left ? -z * z / 2 : y * (2 - y) * inverse;
        if (step < -mode || step > reach) continue;
      } else if (piece <= singles) {
        step = piece <= right + 1 ? -1 : piece <= right + 1 + 1 ? 0 : 1;
        log_hat = step == 1 ? 1.0 / 78 : 0;
      } else {
        const double y = reach - glibc::Log(1 - randoms.Uniform()) * (2 * span) / reach;
        step = -Floor(-y);
        log_hat = log_of_tail(y);
      }
      const double count = mode + step;
      if (count <= INT32_MAX && log_hat - slack - step * glibc::Log(rate) <=
                                    GlibcLogFactorial(mode) - GlibcLogFactorial(count)) {
        return count;
      }
    }
  }
};

}  // namespace tensorand::frameworks
