#include "kernels/streams/native/many_masses.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <utility>
#include <vector>

namespace tensorand::native {
namespace {

TEST(MassesAtEach, AgreesWithTheWholeSearchToTheLastBit) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<double> zs = {0, 5e-324, 1e-300, 1e300, std::numeric_limits<double>::infinity()};
  for (const double edge : {1.0, 15.0, 37.0}) {
    zs.insert(zs.end(), {std::nextafter(edge, 0.0), edge, std::nextafter(edge, 99.0)});
  }
  // The two narrow ranges are where the quantile changes its polynomial.
  const std::vector<std::pair<double, double>> ranges = {
      {0, 1e-9}, {0, 1}, {1, 15}, {14.9, 40}, {1.4395, 1.4396}, {6.6579, 6.658}};
  for (const auto& [low, high] : ranges) {
    std::uniform_real_distribution<double> within(low, high);
    for (int i = 0; i < 3000; ++i) zs.push_back(within(random));
  }
  // These lie next to a middle of the search's first steps, which no estimate can decide.
  for (int exponent = -160; exponent < -1; ++exponent) {
    const double mass = std::ldexp(1, exponent);
    zs.insert(zs.end(), {NormalQuantile(mass, 0.5 - mass), NormalQuantile(0.5 - mass, mass)});
  }
  const std::vector<Masses> many = MassesAtEach(zs);
  ASSERT_EQ(many.size(), zs.size());
  for (size_t i = 0; i < zs.size(); ++i) {
    const Masses one = MassesAt(zs[i]);
    ASSERT_EQ(many[i].centre, one.centre) << zs[i];
    ASSERT_EQ(many[i].tail, one.tail) << zs[i];
  }
}

}  // namespace
}  // namespace tensorand::native
