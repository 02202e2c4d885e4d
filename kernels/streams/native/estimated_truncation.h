#pragma once

#include <cstdint>

#include "kernels/distributions/truncated_normal.h"

namespace tensorand::native {

// The standard normal's mass beyond z >= 0. Up to kEndOfEstimates it is within kTailError,
// relatively, of what MassesAt finds. From there on it is too great, and both are 0 as floats.
inline constexpr double kTailError = 0x1p-40;
inline constexpr double kEndOfEstimates = 15;
TENSORAND_INLINE double EstimatedTail(double z) {
  const double near = Min(z, kEndOfEstimates);
  const double t = 4 / (4 + near);
  const double scaled = Polynomial(
      t - 0.6, 0.003553507920934006, -0.0002801520517888234, -0.007646523032280725,
      0.0032644150497588603, 0.011290921132727434, -0.009541959266061205, -0.016790179750475046,
      0.020139216153230426, 0.03214688481607267, -0.035337437784982675, -0.08742188622900396,
      0.016798647153792243, 0.261665601712339, 0.47442146238616084, 0.5140547811392054,
      0.39355992222322833, 0.22348523349194357);
  return scaled * t * Exp(near * near * -0.5);
}

// What TruncatedNormalMethod<float> gives for a broad interval, a hundred times as fast. That
// rounds its masses to floats, so estimates serve unless one of them is next to a tie.
TENSORAND_INLINE Attempt<float> EstimatedTruncation(const TruncatedNormal& normal,
                                                    const FloatFormat& format, uint32_t word) {
  using Sampler = BroadTruncatedNormalSampler<float>;
  const auto narrow = [](double x) { return static_cast<float>(x); };
  const auto is_sure = [&](double x, double error) {
    return narrow(x - error) == narrow(x + error);
  };
  auto [low, high, least, greatest, a, b] = Truncation(normal, format);
  const double beyond_a = EstimatedTail(Abs(a));
  const double beyond_b = EstimatedTail(Abs(b));
  const double below = a < 0 ? beyond_a : 1 - beyond_a;
  const double above = b > 0 ? beyond_b : 1 - beyond_b;
  const double inside = 1 - below - above;
  float value;
  Sampler{narrow(inside / 2), narrow(below), narrow(above),   narrow(normal.mean),
          narrow(normal.std), narrow(least), narrow(greatest)}(&word, &value);
  return {value, static_cast<bool>(
                     (inside - kTailError >= Sampler::kLeastMass) & is_sure(inside, kTailError) &
                     is_sure(below, below * kTailError) & is_sure(above, above * kTailError))};
}

}  // namespace tensorand::native
