#include "kernels/streams/native/estimated_truncation.h"

#include <gtest/gtest.h>

#include <random>

namespace tensorand::native {
namespace {

TEST(EstimatedTail, IsWellWithinItsError) {
  for (int i = 0; i <= 15'000; ++i) {
    const double z = i / 1000.0;
    const double tail = MassesAt(z).tail;
    ASSERT_NEAR(EstimatedTail(z), tail, tail * kTailError / 3) << z;
  }
  EXPECT_EQ(static_cast<float>(MassesAt(15).tail), 0);
}

TEST(EstimatedTruncation, IsNearlyAlwaysSureOfABroadIntervalAndThenRight) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<double> normal;
  const FloatFormat& format = TraitsOf(DType::kFloat32).format;
  int broad = 0;
  int sure = 0;
  for (int i = 0; i < 20'000; ++i) {
    const double low = i % 9 == 0 ? -1e300 : 3 * normal(random);
    const double width = i % 7 == 0 ? 2e300 : 0.01 + Abs(5 * normal(random));
    const TruncatedNormal cut{i % 5 == 0 ? low : normal(random), 0.5 + i % 3, low, low + width};
    if (!cut.Check(DType::kFloat32, 1).ok() || !CheckTruncation(cut, DType::kFloat32).ok())
      continue;
    const uint32_t word = random();
    const TruncatedNormalSamplers<float> exact(cut, format);
    const Attempt<float> estimate = EstimatedTruncation(cut, format, word);
    broad += exact.is_broad ? 1 : 0;
    if (!estimate.accepted) continue;
    ++sure;
    float value = 0;
    exact.broad(&word, &value);
    ASSERT_TRUE(exact.is_broad);
    ASSERT_EQ(estimate.value, value);
  }
  EXPECT_GT(sure, 5000);
  EXPECT_GT(sure, 0.999 * broad);
}

}  // namespace
}  // namespace tensorand::native
