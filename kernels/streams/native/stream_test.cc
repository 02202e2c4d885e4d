// What each distribution promises at its edges, and what it refuses.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "kernels/streams/native/choose_sampler.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Lt;
using ::testing::SizeIs;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kMillion = 1'000'000;

absl::Status Planned(const Distribution& distribution, DType dtype, Shape shape = {4}) {
  return BuiltinRegistry().Plan(Seeded(1), {distribution, std::move(shape), dtype}).status();
}

std::vector<double> Sample(const Distribution& distribution, DType dtype, int64_t count = 10'000) {
  return DrawValues(Seeded(1), {distribution, {count}, dtype});
}

TEST(State, EachDrawAddsOneToTheOffsetUnlessItIsEmpty) {
  State state = Seeded(0);
  for (const Shape& shape : {Shape{0}, Shape{2, 0, 3}}) {
    EXPECT_THAT(Expand(Reserve(state, {Normal{}, shape})), IsEmpty());
  }
  EXPECT_EQ(state, Seeded(0));
  EXPECT_THAT(Expand(Reserve(state, {Normal{}, {}})), SizeIs(4));
  Reserve(state, {Normal{}, {kMaxElements}});
  EXPECT_EQ(state.position.offset, 2);
}

TEST(State, SeedZeroRepeatsAndEveryBitOfTheSeedAndOffsetCounts) {
  const TensorSpec tensor{Uniform{}, {8}};
  std::set<Bytes> drawn = {Draw(Seeded(0), tensor), Draw(Seeded(0), tensor)};
  EXPECT_THAT(drawn, SizeIs(1));
  for (int bit = 0; bit < 64; ++bit) drawn.insert(Draw(Seeded(uint64_t{1} << bit), tensor));
  for (int bit = 0; bit < 48; ++bit) drawn.insert(Draw({.position = {uint64_t{1} << bit}}, tensor));
  EXPECT_THAT(drawn, SizeIs(1 + 64 + 48));
}

TEST(State, AnOffsetNeverWrapsRound) {
  const Registry& registry = BuiltinRegistry();
  State state{.position = {(uint64_t{1} << 48) - 1}};
  const Recipe recipe = registry.Plan(state, {Uniform{}, {1}}).value();
  EXPECT_THAT(registry.FindStream(state.stream).value()->Advance(state, recipe, {}),
              FailsWith(absl::StatusCode::kOutOfRange, "offset:"));
  ++state.position.offset;
  EXPECT_THAT(registry.Validate(state), Refuses("offset"));
}

TEST(Shape, NegativeAndOverflowingSizesAreRefused) {
  constexpr int64_t kHuge = int64_t{1} << 32;
  for (const Shape& shape : {Shape{3, -1}, {kHuge, kHuge}, {0, kHuge, kHuge}, Shape(33, 1)}) {
    EXPECT_THAT(Planned(Uniform{}, DType::kFloat32, shape), Refuses("shape"));
  }
}

TEST(Diagonal, TakesItsPositionsAndLeavesTheRest) {
  std::vector<double> expected = DrawValues(Seeded(1), {Uniform{}, {3, 3}, DType::kComplex64});
  for (const int position : {0, 4, 8}) {
    expected[2 * position] = 7;
    expected[2 * position + 1] = 0;
  }
  TensorSpec tensor{Uniform{}, {3, 3}, DType::kComplex64, Diagonal{3, 3, 7}};
  EXPECT_EQ(DrawValues(Seeded(1), tensor), expected);
  tensor.diagonal->num = 4;
  EXPECT_THAT(BuiltinRegistry().Plan(Seeded(1), tensor), Refuses("diag_num"));
}

// Feeds the smallest and the largest word to the sampler, and samples the rest.
TEST(Uniform, StaysWithinItsBoundsAfterRounding) {
  for (const DType dtype : kFloatDTypes) {
    const double largest = LargestFinite(dtype);
    for (const Uniform& bounds : {Uniform{0, 1},
                                  {-0.1, 0.3},
                                  {0.999, 1.001},
                                  {1000, 1100},
                                  {-1e-7, 0},
                                  {-largest, largest},
                                  {largest / 2, largest}}) {
      SCOPED_TRACE(testing::Message() << Name(dtype) << " from " << bounds.low);
      const auto within = AllOf(Ge(bounds.low), Lt(bounds.high));
      const auto [least, greatest] = std::ranges::minmax(Sample(bounds, dtype, kMillion / 4));
      EXPECT_THAT((std::array{least, greatest}), Each(within));
      VisitFloatDType(dtype, [&]<typename T>(T value) {
        using Word = typename native::UniformSampler<T>::Word;
        for (const Word word : {Word{0}, std::numeric_limits<Word>::max()}) {
          native::MakeUniformSampler<T>(bounds)(&word, &value);
          EXPECT_THAT(static_cast<Wide<T>>(value), within);
        }
      });
    }
  }
}

TEST(Uniform, EqualBoundsGiveThatValue) {
  for (const DType dtype : kFloatDTypes) EXPECT_THAT(Sample(Uniform{2.5, 2.5}, dtype), Each(2.5));
}

TEST(Uniform, TheWidestRangeGivesFiniteValuesOfBothSigns) {
  const auto [least, greatest] =
      std::ranges::minmax(Sample(Uniform{-1.7e308, 1.7e308}, DType::kFloat64));
  EXPECT_THAT(least, AllOf(Ge(-1.7e308), Lt(-1.6e308)));
  EXPECT_THAT(greatest, AllOf(Ge(1.6e308), Lt(1.7e308)));
}

TEST(Uniform, BadBoundsAreRefusedByName) {
  EXPECT_THAT(Planned(Uniform{kNan, 1}, DType::kFloat32), Refuses("low"));
  EXPECT_THAT(Planned(Uniform{0, kInfinity}, DType::kFloat64), Refuses("high"));
  EXPECT_THAT(Planned(Uniform{1, 0}, DType::kFloat32), Refuses("high"));
  EXPECT_THAT(Planned(Uniform{-70'000, 0}, DType::kFloat16), Refuses("low"));
  EXPECT_THAT(Planned(Uniform{0, 1e39}, DType::kComplex64), Refuses("high"));
  EXPECT_THAT(Planned(Uniform{1.001, 1.002}, DType::kBFloat16), Refuses("high"));
  EXPECT_THAT(Planned(Uniform{}, DType::kInt32), Refuses("dtype"));
}

TEST(RandInt, HasNoModuloBias) {
  const std::vector<double> values = Sample(RandInt{0, 3'000'000'000}, DType::kInt64, kMillion);
  EXPECT_NEAR(std::ranges::count_if(values, [](double x) { return x < 1.5e9; }), 500'000, 2500);
}

TEST(RandInt, CoversADTypesWholeRange) {
  for (const DType dtype : kIntegerDTypes) {
    const auto [low, last] = ExactIntegers(dtype);
    const auto [least, greatest] =
        std::ranges::minmax(Sample(RandInt{low, absl::int128{last} + 1}, dtype));
    const double slack = std::floor(static_cast<double>(last) / 256);
    EXPECT_LE(least, static_cast<double>(low) + slack) << Name(dtype);
    EXPECT_GE(greatest, static_cast<double>(last) - slack) << Name(dtype);
  }
}

TEST(RandInt, KeepsBoundsAboveTwoToThe53Exactly) {
  constexpr int64_t kLow = (int64_t{1} << 62) + 1;
  const Bytes bytes = Draw(Seeded(1), {RandInt{kLow, kLow + 3}, {100}});
  const std::set<int64_t> seen(View<int64_t>(bytes).begin(), View<int64_t>(bytes).end());
  EXPECT_THAT(seen, ElementsAre(kLow, kLow + 1, kLow + 2));
}

TEST(RandInt, GivesTheSameValuesInEveryDType) {
  const std::vector<double> expected = Sample(RandInt{3, 100}, DType::kInt64);
  for (const DType dtype : kIntegerDTypes) EXPECT_EQ(Sample(RandInt{3, 100}, dtype), expected);
  for (const DType dtype : kFloatDTypes) EXPECT_EQ(Sample(RandInt{3, 100}, dtype), expected);
}

TEST(RandInt, BadBoundsAreRefusedByName) {
  EXPECT_THAT(Planned(RandInt{5, 5}, DType::kInt64), Refuses("high"));
  EXPECT_THAT(Planned(RandInt{-1, 5}, DType::kUInt8), Refuses("low"));
  EXPECT_THAT(Planned(RandInt{0, 129}, DType::kInt8), Refuses("high"));
  EXPECT_THAT(Planned(RandInt{0, 258}, DType::kBFloat16), Refuses("high"));
}

template <typename Sampler>
Sampler SamplerOf(const TensorSpec& tensor) {
  std::optional<Sampler> chosen;
  const auto keep = [&]<typename S>(const S& sampler) {
    if constexpr (std::is_same_v<S, Sampler>) chosen = sampler;
    return absl::OkStatus();
  };
  EXPECT_THAT(native::VisitSampler(tensor, {PhiloxKey()}, keep), IsOk());
  return chosen.value();
}

// The word 0 gives the largest radius, and the angle 0 puts all of it on the first value.
template <typename T>
double FurthestNormal() {
  using Sampler = native::NormalSampler<T>;
  const auto sampler = SamplerOf<Sampler>({Normal{}, {2}, DTypeOf<T>()});
  const std::array<typename Sampler::Word, 2> words{};
  std::array<T, 2> values{};
  sampler(words.data(), values.data());
  return static_cast<Wide<T>>(values[0]);
}

TEST(Normal, TailsReachAsFarAsStatedAndNoFurther) {
  const auto in_float = AllOf(Ge(6.6), Lt(native::NormalReach(DType::kFloat32)));
  EXPECT_THAT(FurthestNormal<Float16>(), in_float);
  EXPECT_THAT(FurthestNormal<BFloat16>(), in_float);
  EXPECT_THAT(FurthestNormal<float>(), in_float);
  EXPECT_THAT(FurthestNormal<double>(), AllOf(Ge(8.5), Lt(native::NormalReach(DType::kFloat64))));
}

TEST(Normal, ZeroStdGivesTheMean) { EXPECT_THAT(Sample(Normal{3, 0}, DType::kFloat32), Each(3)); }

TEST(Normal, BadParametersAreRefusedByName) {
  EXPECT_THAT(Planned(Normal{0, -1}, DType::kFloat32), Refuses("std"));
  EXPECT_THAT(Planned(Normal{0, kNan}, DType::kFloat32), Refuses("std"));
  EXPECT_THAT(Planned(Normal{kInfinity, 1}, DType::kFloat64), Refuses("mean"));
  EXPECT_THAT(Planned(Normal{0, 10'000}, DType::kFloat16), Refuses("std"));
  EXPECT_THAT(Planned(Normal{0, 1.7e308}, DType::kFloat64), Refuses("std"));
}

TEST(TruncatedNormal, PilesNothingOnADistantCutOff) {
  const auto [least, greatest] =
      std::ranges::minmax(Sample(TruncatedNormal{0, 0.02, -2, 2}, DType::kBFloat16, kMillion));
  EXPECT_GT(least, -0.12);
  EXPECT_LT(greatest, 0.12);
}

TEST(TruncatedNormal, StaysWithinItsCutOffsAfterRounding) {
  for (const DType dtype : kFloatDTypes) {
    for (const TruncatedNormal& normal : {TruncatedNormal{0, 1, -0.7, 0.3},
                                          {0, 1, 5.01, 5.1},
                                          {0, 1, -kInfinity, -34.9},
                                          {0, 60'000},
                                          {1, 1e-60}}) {
      const auto [least, greatest] = std::ranges::minmax(Sample(normal, dtype));
      EXPECT_GE(least, std::max(normal.low, -LargestFinite(dtype))) << Name(dtype);
      EXPECT_LE(greatest, std::min(normal.high, LargestFinite(dtype))) << Name(dtype);
    }
  }
}

TEST(TruncatedNormal, BadParametersAreRefusedByName) {
  EXPECT_THAT(Planned(TruncatedNormal{0, 0}, DType::kFloat32), Refuses("std"));
  EXPECT_THAT(Planned(TruncatedNormal{0, 1, kNan, 1}, DType::kFloat32), Refuses("low"));
  EXPECT_THAT(Planned(TruncatedNormal{0, 1, 1, 1}, DType::kFloat32), Refuses("high"));
  EXPECT_THAT(Planned(TruncatedNormal{0, 1, 1.001, 1.002}, DType::kBFloat16), Refuses("high"));
  EXPECT_THAT(Planned(TruncatedNormal{0, 1, 36, 37}, DType::kFloat64), Refuses("low"));
  EXPECT_THAT(Planned(TruncatedNormal{0, 1, -kInfinity, -36}, DType::kFloat64), Refuses("high"));
}

// A million values hold the 16-bit words 0 and 65535 about 15 times each.
TEST(Bernoulli, ZeroAndOneAreExact) {
  for (const DType dtype : {DType::kBool, DType::kBFloat16, DType::kInt32, DType::kFloat64}) {
    for (const double p : {0, 1}) {
      EXPECT_EQ(std::ranges::count(Sample(Bernoulli{p}, dtype, kMillion), p), kMillion);
    }
  }
}

// Sampling would take 10^11 values, so this tries only positions whose first word is 0: one in
// 65,536. Of those, 65,536 p must give 1.
TEST(Bernoulli, ATinyProbabilityIsHonoured) {
  constexpr double kP = 1e-9;
  constexpr int64_t kTies = 5 * kMillion;
  const native::DrawBits bits{PhiloxKey(1)};
  const auto sampler = SamplerOf<native::BernoulliSampler<uint8_t>>({Bernoulli{kP}, {1}});
  ASSERT_TRUE(sampler.Undecided(0));
  int ones = 0;
  for (int64_t position = 0; position < kTies; ++position)
    ones += sampler.Decide(0, bits, position);
  const double expected = kTies * 65536 * kP;
  EXPECT_NEAR(ones, expected, 4 * std::sqrt(expected));
}

TEST(Bernoulli, BadProbabilitiesAreRefusedByName) {
  for (const double p : {-0.1, 1.1, kNan}) {
    EXPECT_THAT(Planned(Bernoulli{p}, DType::kBool), Refuses("p"));
  }
}

TEST(Permutation, HoldsEachIndexOnce) {
  for (const int64_t n : {1, 2, 3, 255, 256, 257, 511, 512, 513, 1025, 32'768, 100'003}) {
    std::vector<double> values =
        Sample(Permutation{}, n <= 32'768 ? DType::kInt16 : DType::kInt32, n);
    std::ranges::sort(values);
    std::vector<double> indices(n);
    std::iota(indices.begin(), indices.end(), 0);
    EXPECT_TRUE(values == indices) << n;
  }
}

TEST(Permutation, ASliceOfATrillionItemsIsDistinctAndInRange) {
  constexpr int64_t kItems = kMillion * kMillion;
  const std::vector<double> values =
      DrawValues(Seeded(1), {Permutation{}, {kItems}}, Box{{{kItems - 10'000, kItems}}});
  const std::set<double> distinct(values.begin(), values.end());
  EXPECT_THAT(distinct, AllOf(SizeIs(10'000), Each(AllOf(Ge(0), Lt(kItems)))));
}

TEST(Permutation, ADTypeThatCannotHoldItIsRefused) {
  EXPECT_THAT(Planned(Permutation{}, DType::kInt8, {129}), Refuses("dtype"));
}

}  // namespace
}  // namespace tensorand::test
