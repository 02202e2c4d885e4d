#include "kernels/math/elementary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace tensorand {
namespace {

using Exact = long double;
constexpr Exact kPi = std::numbers::pi_v<Exact>;

// Both ends, and points between them: half spread evenly, and half evenly over the exponents.
template <typename Real>
std::vector<Real> Points(Real least, Real greatest) {
  constexpr int kPairs = 50'000;
  std::mt19937_64 engine(1);
  std::uniform_real_distribution<Exact> even(least, greatest);
  std::uniform_real_distribution<Exact> exponent(std::log2(Exact{least}),
                                                 std::log2(Exact{greatest}));
  std::vector<Real> points = {least, greatest};
  for (int i = 0; i < kPairs; ++i) {
    points.push_back(static_cast<Real>(even(engine)));
    points.push_back(static_cast<Real>(std::exp2(exponent(engine))));
  }
  return points;
}

template <typename Real, typename Ours, typename Truth>
double WorstUlps(Real least, Real greatest, const Ours& ours, const Truth& truth) {
  Exact worst = 0;
  for (const Real x : Points(least, greatest)) {
    const Exact exact = truth(Exact{x});
    const int exponent = exact == 0 ? -1000 : std::ilogb(exact);
    const Exact ulp = std::ldexp(Exact{std::numeric_limits<Real>::epsilon()}, exponent);
    const Exact error = std::abs(ours(x) - exact) / ulp;
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return static_cast<double>(worst);
}

// Polishes a guess by Newton's method, on whichever of erf and erfc is precise there.
Exact TrueQuantile(Exact p, Exact z) {
  const Exact root_half = std::sqrt(Exact{0.5});
  for (int step = 0; step < 2; ++step) {
    const Exact excess = p < 0.25   ? std::erfc(-z * root_half) / 2 - p
                         : p > 0.75 ? (1 - p) - std::erfc(z * root_half) / 2
                                    : std::erf(z * root_half) / 2 - (p - 0.5);
    z -= excess * std::sqrt(2 * kPi) * std::exp(z * z / 2);
  }
  return z;
}

template <typename Real>
class Elementary : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Elementary, Reals);

TYPED_TEST(Elementary, LogarithmIsWithinItsStatedError) {
  using Real = TypeParam;
  using Limits = std::numeric_limits<Real>;
  const double bound = sizeof(Real) == 4 ? 1 : 1.5;
  const auto ours = [](Real x) { return MinusLog(x); };
  const auto truth = [](Exact x) { return -std::log(x); };
  EXPECT_LT(WorstUlps(Limits::min(), Limits::max(), ours, truth), bound);
  EXPECT_LT(WorstUlps(Real{0.25}, Real{4}, ours, truth), bound);
  EXPECT_EQ(MinusLog(Real{1}), 0);
  EXPECT_GT(MinusLog(std::nextafter(Real{1}, Real{0})), 0);
}

TYPED_TEST(Elementary, ExponentialIsWithinItsStatedError) {
  using Real = TypeParam;
  const Real far = sizeof(Real) == 4 ? 87 : 708;
  for (const int sign : {-1, 1}) {
    const auto ours = [=](Real x) { return Exp(sign * x); };
    const auto truth = [=](Exact x) { return std::exp(sign * x); };
    EXPECT_LT(WorstUlps(Real{0x1p-53}, far, ours, truth), 1.5);
  }
  EXPECT_EQ(Exp(Real{0}), 1);
  EXPECT_EQ(Exp(-2 * far), 0);
  EXPECT_EQ(Exp(2 * far), INFINITY);
}

TYPED_TEST(Elementary, LogarithmOfTheComplementIsWithinItsStatedError) {
  using Real = TypeParam;
  const auto ours = [](Real x) { return MinusLogOfComplement(x); };
  const auto truth = [](Exact x) { return -std::log1p(-x); };
  EXPECT_LT(WorstUlps(Real{0x1p-100}, std::nextafter(Real{1}, Real{0}), ours, truth), 3);
}

TYPED_TEST(Elementary, SineAndCosineAreWithinTheirStatedError) {
  using Real = TypeParam;
  for (const int sign : {-1, 1}) {
    const auto sine = [=](Real t) { return SinCosOctant(sign * t).sine; };
    const auto cosine = [=](Real t) { return SinCosOctant(sign * t).cosine; };
    const auto true_sine = [=](Exact t) { return std::sin(sign * t * kPi / 4); };
    const auto true_cosine = [](Exact t) { return std::cos(t * kPi / 4); };
    EXPECT_LT(WorstUlps(Real{0x1p-53}, Real{1}, sine, true_sine), 2);
    EXPECT_LT(WorstUlps(Real{0x1p-53}, Real{1}, cosine, true_cosine), 2);
  }
}

TEST(NormalQuantile, FloatIsWithinItsStatedError) {
  const auto ours = [](float p) { return NormalQuantile(p); };
  const auto truth = [&](Exact p) { return TrueQuantile(p, ours(static_cast<float>(p))); };
  EXPECT_LT(WorstUlps(0x1p-35F, 1 - 0x1p-24F, ours, truth), 6);
}

TEST(NormalQuantile, DoubleIsWithinItsStatedError) {
  const auto ours = [](double p) { return NormalQuantile(p - 0.5, std::min(p, 1 - p)); };
  const auto truth = [&](Exact p) { return TrueQuantile(p, ours(static_cast<double>(p))); };
  EXPECT_LT(WorstUlps(0x1p-1022, 0.5, ours, truth), 8);
  EXPECT_LT(WorstUlps(0x1p-53, 1 - 0x1p-53, ours, truth), 8);
}

}  // namespace
}  // namespace tensorand
