// Paddle's truncated normal on the CPU: the inverse of the distribution function.
#pragma once

#include <cstdint>
#include <numbers>

#include "kernels/streams/paddle/fractions.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/unfused_math.h"

namespace tensorand::frameworks {

template <typename Real>
class PaddleCpuTruncatedNormal {
 public:
  using Value = Real;
  static constexpr int kWords = 1;

  explicit PaddleCpuTruncatedNormal(const TruncatedNormal& normal)
      : mean_(Rounded<float>(normal.mean)),
        std_(Rounded<float>(normal.std)),
        low_(Rounded<float>(normal.low)),
        high_(Rounded<float>(normal.high)),
        below_(MassBelow(low_)),
        inside_(MassBelow(high_) - below_) {}

  TENSORAND_INLINE void operator()(const uint64_t* words, Value* out) const {
    const Real x = 2 * (below_ + inside_ * PaddleFraction<Real>(words[0])) - 1;
    const auto value = static_cast<Real>(std::numbers::sqrt2 * ErfInverse(x) * std_ + mean_);
    out[0] = x == -1 ? low_ : x == 1 ? high_ : Min(high_, Max(low_, value));
  }

 private:
  Real MassBelow(Real x) const {
    return static_cast<Real>((1 + Erf((x - mean_) / std_ / std::numbers::sqrt2)) / 2);
  }

  // For |x| < 1. The coefficients are those of Wichura's AS 241, scaled for erf. Every piece is
  // computed, so that the loop is vectorised.
  TENSORAND_INLINE static Real ErfInverse(Real x) {
    const auto c = static_cast<Real>(0.180625 - 0.25 * x * x);
    const Real centre_over =
        x * UnfusedPolynomial(c, 8.8709406962545514830e2, 1.1819493347062294404e4,
                              2.3782041382114385731e4, 1.6235862515167575384e4,
                              4.8548868893843886795e3, 6.9706266534389598238e2,
                              4.7072688112383978012e1, 1.1975323115670912565);
    const Real centre_under =
        UnfusedPolynomial(c, 5.2264952788528545610e3, 2.8729085735721942674e4,
                          3.9307895800092710610e4, 2.1213794301586595867e4, 5.3941960214247511077e3,
                          6.8718700749205790830e2, 4.2313330701600911252e1, 1);

    const auto depth = static_cast<Real>(Sqrt(std::numbers::ln2_v<Real> - Log(1.0 - Abs(x))));
    const auto near = static_cast<Real>(depth - 1.6);
    Real over =
        UnfusedPolynomial(near, 7.7454501427834140764e-4, 2.2723844989269184583e-2,
                          2.4178072517745061177e-1, 1.2704582524523683826, 3.6478483247632046050,
                          5.7694972214606914055, 4.6303378461565452959, 1.4234371107496835773);
    Real under = UnfusedPolynomial(near, 1.4859850019840355905e-9, 7.7441459065157709166e-4,
                                   2.1494160384252876777e-2, 2.0945065210512749128e-1,
                                   9.7547832001787427187e-1, 2.3707661626024532366,
                                   2.9036514445419946173, std::numbers::sqrt2);
    if constexpr (sizeof(Real) == 8) {  // A float is never so close to 1.
      const Real far_over = UnfusedPolynomial(
          depth - 5, 2.0103343992922881327e-7, 2.7115555687434875782e-5, 1.2426609473880784386e-3,
          2.6532189526576123093e-2, 2.9656057182850489123e-1, 1.7848265399172913358,
          5.4637849111641143699, 6.6579046435011037772);
      const Real far_under = UnfusedPolynomial(
          depth - 5, 2.8910246058729654615e-15, 2.0103212076839430623e-7, 2.6110884050805936251e-5,
          1.1128009970788598447e-3, 2.1036937682720689687e-2, 1.9364809469506591062e-1,
          8.4829084165951645881e-1, std::numbers::sqrt2);
      over = depth > 5 ? far_over : over;
      under = depth > 5 ? far_under : under;
    }
    const bool central = Abs(x) <= 0.85;
    return (central ? centre_over : CopySign(over, x)) / (central ? centre_under : under);
  }

  Real mean_;
  Real std_;
  Real low_;
  Real high_;
  Real below_;
  Real inside_;
};

}  // namespace tensorand::frameworks
