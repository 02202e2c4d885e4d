// torch.binomial. What depends only on n, p and the count is rounded to the dtype at each step.
#pragma once

#include <array>
#include <type_traits>

#include "kernels/distributions/binomial.h"
#include "kernels/streams/torch/randoms.h"

namespace tensorand::frameworks {

template <typename T>
class TorchBinomial {
 public:
  using Parameters = Binomial;
  using Narrow = Wide<T>;

  template <typename Engine>
  TENSORAND_INLINE static T Sample(Engine& engine, const Binomial& binomial) {
    auto randoms = RandomsOf<T>(engine);
    const Narrow n = Rounded<T>(binomial.n);
    const Narrow p = Rounded<T>(binomial.p);
    const Narrow count = CountRarer(randoms, n, p);
    return RoundTo<T>(p > Narrow{0.5} ? n - count : count);
  }

  // The successes, or the failures if p is above 1/2.
  template <typename Randoms>
  TENSORAND_INLINE static Narrow CountRarer(Randoms& randoms, Narrow n, Narrow p) {
    const Narrow rarer = Min(p, 1 - p);
    if (n <= 0 || !(rarer > 0)) return 0;
    return Rounded<T>(n * rarer) >= 10 ? Reject(randoms, n, rarer) : Wait(randoms, n, rarer);
  }

 private:
  // Counts the geometric waits that fit into n trials.
  template <typename Randoms>
  TENSORAND_INLINE static Narrow Wait(Randoms& randoms, Narrow n, Narrow p) {
    using Real = typename Randoms::Real;
    const Real decay = Randoms::LogOfComplement(p);
    Real trials = 0;
    for (Narrow count = 0;; count = Rounded<T>(count + 1)) {
      const Real u = randoms.Fraction();
      if (u == 0) return count;
      trials -= Floor(-(Randoms::Log(u) / decay));
      if (trials > n) return count;
    }
  }

  // Hörmann's BTRS.
  template <typename Randoms>
  TENSORAND_INLINE static Narrow Reject(Randoms& randoms, Narrow n, Narrow p) {
    using Real = typename Randoms::Real;
    const auto in_double = [](double a, double b, double c) {
      return Randoms::MultiplyAdd(a, b, c);
    };
    const Narrow mean = Rounded<T>(n * p);
    const Narrow q = Rounded<T>(1 - p);
    const double std = Sqrt(Rounded<T>(mean * q));
    const auto b = static_cast<Real>(in_double(2.53, std, 1.15));
    const auto a = static_cast<Real>(in_double(0.01, p, in_double(0.0248, b, -0.0873)));
    const Real centre =
        std::is_same_v<T, Real> ? Randoms::MultiplyAdd(n, p, Narrow{0.5}) : mean + Real{0.5};
    const auto sure = static_cast<Real>(0.92 - 4.2 / b);
    const auto height = static_cast<Real>((2.83 + 5.1 / b) * std);
    const Real odds = Rounded<T>(p / q);
    const Real more = Rounded<T>(n + 1);
    const Real mode = Floor(Rounded<T>(static_cast<Narrow>(more) * p));
    while (true) {
      const Real u = randoms.Fraction() - Real{0.5};
      const Real v = randoms.Fraction();
      const Real edge = Real{0.5} - Abs(u);
      const Narrow k = Rounded<T>(Floor(Randoms::MultiplyAdd(2 * a / edge + b, u, centre)));
      if (k < 0 || k > n) continue;
      if ((edge >= 0.07 && v <= sure) || v == 0) return k;

      const Narrow rest = Rounded<T>(n - k);
      const Real beyond = Rounded<T>(rest + 1);
      double bound = more * Randoms::Log((n - mode + 1) / beyond);
      bound = in_double(mode + 0.5, Randoms::Log((mode + 1) / (odds * (n - mode + 1))), bound);
      bound = in_double(k + 0.5, Randoms::Log(odds * beyond / Rounded<T>(k + 1)), bound);
      bound = bound + Tail<Randoms>(mode) + Tail<Randoms>(n - mode) - Tail<Randoms>(k) -
              Tail<Randoms>(rest);
      if (Randoms::Log(v * height / (a / (edge * edge) + b)) <= static_cast<Real>(bound)) return k;
    }
  }

  // ln(k!) less Stirling's approximation at k + 1, to the digits that ATen has.
  template <typename Randoms, typename Real = typename Randoms::Real>
  TENSORAND_INLINE static Real Tail(std::type_identity_t<Real> k) {
    constexpr std::array kFirst = {0.0810614667953272,  0.0413406959554092, 0.0276779256849983,
                                   0.02079067210376509, 0.0166446911898211, 0.0138761288230707,
                                   0.0118967099458917,  0.0104112652619720, 0.00925546218271273,
                                   0.00833056343336287};
    if (k < 10) return static_cast<typename Randoms::Listed>(kFirst[static_cast<size_t>(k)]);
    const Real square = (k + 1) * (k + 1);
    return static_cast<Real>((1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square) / square) / (k + 1));
  }
};

}  // namespace tensorand::frameworks
