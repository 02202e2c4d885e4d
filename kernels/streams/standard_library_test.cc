// Paddle and CINN take their numbers from libstdc++ and glibc. We use neither, so a test can.
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <sstream>

#include "kernels/streams/engines/glibc_math.h"
#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/twister.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

using frameworks::Twister32;
using frameworks::Twister64;

template <typename Ours, typename Standard>
void ExpectSameWords(Ours ours, Standard standard) {
  for (const size_t count : {0, 1, 311, 312, 313, 623, 624, 625, 5000}) {
    std::vector<typename Ours::Word> words(count);
    ours.Fill(words.data(), count);
    for (const auto word : words) ASSERT_EQ(word, standard());
    ours.Skip(count);
    standard.discard(count);
    ours = Ours::Load(ours.Save()).value();
  }
}

TEST(TwisterTest, GivesTheStandardsWords) {
  ForEachCpuTarget([] {
    for (const uint32_t seed : {0U, 5489U, 0xFFFFFFFFU}) {
      ExpectSameWords(Twister32(seed), std::mt19937(seed));
      ExpectSameWords(Twister64(~uint64_t{seed}), std::mt19937_64(~uint64_t{seed}));
      std::seed_seq sequence = {seed};
      ExpectSameWords(Twister64::FromSeedSequence(seed), std::mt19937_64(sequence));
    }
  });
}

TEST(LibraryMathTest, SinesAreWithinThreeUlp) {
  constexpr long double kPi = std::numbers::pi_v<long double>;
  for (int step = 0; step <= 100'000; ++step) {
    const double turns = step / 100'000.0;
    const double angle = 2 * std::numbers::pi * turns;
    const auto [sine, cosine] = frameworks::SinCos(angle);
    ASSERT_NEAR(sine, std::sin(angle), 3 * 0x1p-52 * std::abs(sine)) << angle;
    ASSERT_NEAR(cosine, std::cos(angle), 3 * 0x1p-52 * std::abs(cosine)) << angle;
    ASSERT_NEAR(frameworks::SinCosPi(2 * turns).sine, std::sin(2 * kPi * turns), 0x1p-51);
    ASSERT_NEAR(frameworks::SinCosPi(2 * turns).cosine, std::cos(2 * kPi * turns), 0x1p-51);
  }
}

#if defined(__GLIBCXX__) && defined(__GLIBC__)

TEST(LibraryMathTest, TheseFunctionsAreGlibcs) {
  namespace glibc = frameworks::glibc;
  std::mt19937_64 engine(1);
  const auto fraction = [&] { return static_cast<double>(engine() >> 11 | 1) * 0x1p-53; };
  for (int i = 0; i < 200'000; ++i) {
    const double x = fraction();
    const double tiny = std::ldexp(fraction(), -(i % 1080));
    ASSERT_EQ(glibc::Log(3 * x), std::log(3 * x)) << x;
    ASSERT_EQ(glibc::Log(tiny), std::log(tiny)) << tiny;
    ASSERT_EQ(glibc::Exp(2200 * (x - 0.5)), std::exp(2200 * (x - 0.5))) << x;
    // Its rounding is not the same in all of glibc's releases.
    ASSERT_DOUBLE_EQ(glibc::Log1p(2 * x - 1), std::log1p(2 * x - 1)) << x;
    for (const double y : {1 / fraction(), 2000 * fraction(), 1 / tiny}) {
      ASSERT_EQ(glibc::Pow(2 * x, y), std::pow(2 * x, y)) << x << " " << y;
    }
    const auto base = static_cast<float>(2 * x);
    const auto power = static_cast<float>(1 / fraction());
    ASSERT_EQ(glibc::Pow(base, power), std::pow(base, power)) << base << " " << power;
    const volatile double angle = 2 * std::numbers::pi * x;
    ASSERT_EQ(glibc::SinCos(angle).sine, std::sin(angle)) << x;
    ASSERT_EQ(glibc::SinCos(angle).cosine, std::cos(angle)) << x;
  }
}

TEST(LibraryMathTest, TheLogarithmIsGlibcs) {
  for (auto bits = std::bit_cast<uint32_t>(1.0F); bits > 0x20000000; bits -= 101) {
    const volatile float x = std::bit_cast<float>(bits);
    if (frameworks::GlibcLog(x) != std::log(x)) FAIL() << x;
  }
}

template <typename Distribution, typename Engine>
std::vector<double> Sample(Distribution distribution, Engine& engine, int64_t count) {
  std::vector<double> values(count);
  for (double& value : values) value = distribution(engine);
  return values;
}

// Each range takes another of libstdc++'s paths, or rejects as often as any.
constexpr std::array<std::pair<int32_t, int32_t>, 8> kBounds = {{{5, 6},
                                                                 {1, 11},
                                                                 {0, 1'073'741'824},
                                                                 {0, 2'147'483'645},
                                                                 {0, 2'147'483'646},
                                                                 {0, 2'147'483'647},
                                                                 {-2'000'000'000, 2'000'000'000},
                                                                 {INT32_MIN, INT32_MAX}}};

TEST(StandardLibraryTest, CinnIsMinstdWithItsDistributions) {
  for (const int32_t seed : {0, 1, -2, INT32_MAX, INT32_MIN}) {
    const auto ours = [seed](const Distribution& distribution, DType dtype) {
      State state = Seeded(99, "cinn");
      return Values(Expand(Reserve(state, {distribution, {5000}, dtype}, {.op_seed = seed})),
                    dtype);
    };
    const auto theirs = [seed](auto distribution) {
      std::minstd_rand0 engine(seed);
      return Sample(distribution, engine, 5000);
    };
    EXPECT_EQ(ours(Uniform{}, DType::kFloat32), theirs(std::uniform_real_distribution<float>()));
    for (const auto& [low, high] : kBounds) {
      EXPECT_EQ(ours(RandInt{low, high}, DType::kInt32),
                theirs(std::uniform_int_distribution<int32_t>(low, high - 1)))
          << seed << ": " << low << " to " << high;
    }
  }
}

// Returns the state of paddle-cpu whose next words are these, and the same as a standard engine.
std::pair<State, std::mt19937_64> EngineThatGives(const std::vector<uint64_t>& outputs) {
  const auto undo = [](uint64_t y, auto step) {
    uint64_t x = y;
    for (int i = 0; i < 4; ++i) x = y ^ step(x);
    return x;
  };
  Twister64::StateWords words = Twister64(1).words();
  std::ranges::transform(outputs, words.begin(), [&](uint64_t y) {
    y = undo(y, [](uint64_t x) { return x >> 43; });
    y = undo(y, [](uint64_t x) { return (x << 37) & 0xFFF7EEE000000000U; });
    y = undo(y, [](uint64_t x) { return (x << 17) & 0x71D67FFFEDA60000U; });
    return undo(y, [](uint64_t x) { return (x >> 29) & 0x5555555555555555U; });
  });
  State state = Seeded(0, "paddle-cpu");
  state.position.engine = Twister64::FromWords(words, 0).value().Save();
  std::stringstream text;
  for (const uint64_t word : words) text << word << ' ';
  text << 0;
  std::mt19937_64 standard(outputs.size());  // overwritten at once
  text >> standard;
  EXPECT_EQ(std::mt19937_64(standard)(), outputs.front());
  return {state, standard};
}

// Words that no seed in a test would reach: those that round to 1, would round twice by way of a
// double, are rejected as integers, or make the polar method's point (0, 0).
TEST(StandardLibraryTest, PaddleTreatsRareWordsAsLibstdcxxDoes) {
  const auto [start, standard] =
      EngineThatGives({1ULL << 63, 1ULL << 63, 0, 0, 1, ~0ULL, ~0ULL << 39, 0x8000008000000001,
                       0x8000017FFFFFFFFF, 0x8000008000000000, 0x1000001, 0x20000020000001, 0});
  const auto expect = [&](const Distribution& ours, DType dtype, auto theirs) {
    State state = start;
    std::mt19937_64 engine = standard;
    for (const int64_t count : {15, 3001}) {
      EXPECT_EQ(Values(Expand(Reserve(state, {ours, {count}, dtype})), dtype),
                Sample(theirs, engine, count))
          << Name(ours) << " " << Name(dtype);
    }
  };
  ForEachCpuTarget([&] {
    expect(Uniform{}, DType::kFloat32, std::uniform_real_distribution<float>());
    expect(Uniform{}, DType::kFloat64, std::uniform_real_distribution<double>());
    expect(Normal{}, DType::kFloat32, std::normal_distribution<float>());
    for (const auto& [low, high] : kBounds) {
      expect(RandInt{low, high}, DType::kInt64,
             std::uniform_int_distribution<int64_t>(low, high - 1));
    }
  });
}

#endif

}  // namespace
}  // namespace tensorand::test
