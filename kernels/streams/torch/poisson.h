// torch.poisson, which has one algorithm on the CPU and cuRAND's on a card.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include "kernels/distributions/poisson.h"
#include "kernels/streams/engines/glibc_log.h"
#include "kernels/streams/torch/randoms.h"

namespace tensorand::frameworks {

// lgamma(k + 1). At a large rate it nearly cancels against other terms, so its rounding decides.
inline double GlibcLogFactorial(double k) {
  if (k < 2) return 0;
  return (k + 0.5) * (GlibcLog(k + 1) - 1) + (0.418938533204672725 + native::StirlingError(k + 1));
}

template <typename T>
struct TorchCpuPoisson {
  using Parameters = Poisson;

  template <typename Generator>
  TENSORAND_INLINE static T Sample(Generator& generator, const Poisson& poisson) {
    auto randoms = RandomsOf<double>(generator);
    const double rate = poisson.rate;
    if (rate == 0) return 0;
    if (rate < 10) {
      const double least = CudaExp(-rate);
      T count = 0;
      for (double product = randoms.Uniform(); product > least; ++count) {
        product *= randoms.Uniform();
      }
      return count;
    }

    // Hörmann's PTRS.
    const double b = 0.931 + 2.53 * Sqrt(rate);
    const double a = -0.059 + 0.02483 * b;
    while (true) {
      const double u = randoms.Uniform() - 0.5;
      const double v = randoms.Uniform();
      const double edge = 0.5 - Abs(u);
      const double k = Floor((2 * a / edge + b) * u + rate + 0.43);
      if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<T>(k);
      if (k < 0 || k >= 0x1p63 || (edge < 0.013 && v > edge)) continue;
      const double log_mass = -rate + k * GlibcLog(rate) - GlibcLogFactorial(k);
      const double height = 1.1239 + 1.1328 / (b - 3.4);
      if (v == 0 || Log(v) + Log(height) - Log(a / (edge * edge) + b) <= log_mass) {
        return static_cast<T>(k);
      }
    }
  }
};

template <typename T>
class TorchCudaPoisson {
 public:
  using Parameters = Poisson;

  // The count has 32 bits, and stops at their greatest.
  TENSORAND_INLINE static T Sample(ThreadPhilox& engine, const Poisson& poisson) {
    const double rate = poisson.rate;
    if (rate > 4000) {
      const std::array words = {engine.Next(), engine.Next(), engine.Next(), engine.Next()};
      std::array<double, 2> pair{};
      GridNormal<double, true>{0, 1}(words.data(), pair.data());
      return static_cast<T>(Min(Fma(Sqrt(rate), pair[0], rate) + 0.5, double{UINT32_MAX}));
    }
    CardRandoms<float> randoms(engine);
    if (rate >= 64) return static_cast<T>(Reject(randoms, static_cast<float>(rate)));
    T count = 0;
    for (float product = CudaExp(static_cast<float>(rate)) * randoms.Uniform(); product > 1;
         ++count) {
      product *= randoms.Uniform();
    }
    return count;
  }

 private:
  TENSORAND_INLINE static float RoughExp(float x) {
    return CudaFastExp2(static_cast<float>(x * std::numbers::log2e));
  }

  TENSORAND_INLINE static float RoughLog(float x) {
    return static_cast<float>(CudaFastLog2(x) * std::numbers::ln2);
  }

  // For k from 8 up.
  TENSORAND_INLINE static float LogFactorial(float k) {
    const double x = k + 1;
    const double inverse = 1 / x;
    const double series =
        Polynomial(inverse * inverse, -0.1633436431e-2, 0.83645878922e-3, -0.5951896861197e-3,
                   0.793650576493454e-3, -0.277777777735865004e-2, 0.833333333333331018375e-1);
    const double half_log = CudaLog(x) / 2;
    return static_cast<float>(Fma(x - 0.5, half_log, -x) +
                              Fma(x - 0.5, half_log, Fma(series, inverse, 0.918938533204672)));
  }

  // Proposes from a squared logistic curve that is close to the distribution function.
  TENSORAND_INLINE static float Reject(CardRandoms<float>& randoms, float rate) {
    const float slope = Fma(CudaFastInverseRoot(rate - 0.12400979329415655F), 1.4324803507554091F,
                            0.00025361074907033F);
    const float shift = Fma(CudaFastInverseRoot(rate - 1.9738116408999942F), 0.21096734870196546F,
                            0.9420173407788753F);
    const auto curve = [&](float x) {
      const float root = 1 + RoughExp(Fma(slope, rate - x, -shift));
      return CudaFastReciprocal(root * root);
    };
    while (true) {
      const float odds = CudaFastInverseRoot(randoms.Uniform()) - 1;
      const float v = randoms.Uniform();
      if (odds <= 0) continue;
      const float k = Floor(Fma(-CudaFastReciprocal(slope), shift + RoughLog(odds), rate));
      // The least v is above the mass of any count below 8.
      if (k < 8) continue;
      const float hat = (curve(k + 1) - curve(k)) * 1.3F;
      const float mass = RoughExp(Fma(RoughLog(rate), k, -rate) - LogFactorial(k));
      if (v * hat < mass && hat >= 1e-20) return k;
    }
  }
};

}  // namespace tensorand::frameworks
