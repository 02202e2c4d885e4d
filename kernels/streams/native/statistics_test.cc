// Seeded tests of each distribution. Every check must accept the stream and reject a biased twin,
// which shows that it has the power to see such a fault.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "kernels/dispatch/fork.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

using Sample = std::vector<double>;
using Function = std::function<double(double)>;

// A check gives the chance of a result this extreme from a perfect generator.
using Check = std::function<double(const Sample&)>;

void ExpectToTellApart(const Check& check, const Sample& ours, const Sample& biased) {
  EXPECT_GT(check(ours), 1e-4);
  EXPECT_LT(check(biased), 1e-6);
}

double NormalTail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }
double TwoSided(double z) { return 2 * NormalTail(std::abs(z)); }
double Size(const Sample& sample) { return static_cast<double>(sample.size()); }

Check KolmogorovSmirnov(const Function& cdf) {
  return [=](Sample sample) {
    std::ranges::sort(sample);
    double distance = 0;
    for (size_t i = 0; i < sample.size(); ++i) {
      const double excess = cdf(sample[i]) * Size(sample) - static_cast<double>(i);
      distance = std::max({distance, excess, 1 - excess});
    }
    return 2 * std::exp(-2 * distance * distance / Size(sample));
  };
}

// For a sample of `cells` equally likely values, by Wilson and Hilferty's approximation.
Check ChiSquared(int cells) {
  return [=](const Sample& sample) {
    std::map<double, double> counts;
    for (const double x : sample) ++counts[x];
    if (std::ssize(counts) > cells) return 0.0;
    double statistic = -Size(sample);
    for (const auto& [value, count] : counts) statistic += count * count * cells / Size(sample);
    const double variance = 2.0 / (9 * (cells - 1));
    return NormalTail((std::cbrt(statistic / (cells - 1)) - 1 + variance) / std::sqrt(variance));
  };
}

// That f(x) has this mean, given its variance.
Check Mean(const Function& f, double mean, double variance) {
  return [=](const Sample& sample) {
    double excess = 0;
    for (const double x : sample) excess += f(x) - mean;
    return TwoSided(excess / std::sqrt(variance * Size(sample)));
  };
}

Check Frequency(const std::function<bool(double)>& event, double p) {
  return Mean(event, p, p * (1 - p));
}

// Between standard normals `lag` apart, or between their squares.
Check Correlation(size_t lag, bool of_squares = false) {
  return [=](const Sample& sample) {
    const auto standard = [=](double x) { return of_squares ? (x * x - 1) / std::sqrt(2) : x; };
    double sum = 0;
    for (size_t i = lag; i < sample.size(); ++i)
      sum += standard(sample[i]) * standard(sample[i - lag]);
    return TwoSided(sum / std::sqrt(sample.size() - lag));
  };
}

Sample Drawn(const Distribution& distribution, DType dtype, int64_t count) {
  return DrawValues(Seeded(2024), {distribution, {count}, dtype});
}

Sample Mapped(Sample sample, const Function& f) {
  for (double& x : sample) x = f(x);
  return sample;
}

// Mixes a little of each standard normal into the one `lag` later.
Sample Echoing(Sample sample, size_t lag, double correlation) {
  for (size_t i = lag; i < sample.size(); ++i) {
    sample[i] =
        std::sqrt(1 - correlation * correlation) * sample[i] + correlation * sample[i - lag];
  }
  return sample;
}

TEST(Statistics, UniformFitsItsDistribution) {
  for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64, DType::kComplex64}) {
    SCOPED_TRACE(Name(dtype));
    const Sample ours = Drawn(Uniform{-1, 3}, dtype, 200'000);
    ExpectToTellApart(KolmogorovSmirnov([](double x) { return (x + 1) / 4; }), ours,
                      Mapped(ours, [](double x) { return x * 0.98; }));
  }
}

// bfloat16 is too coarse for a test of continuous values; whole cells of it are equally likely.
TEST(Statistics, BFloat16UniformFillsItsCellsEvenly) {
  Sample ours = Drawn(Uniform{1, 2}, DType::kBFloat16, 200'000);
  std::erase_if(ours, [](double x) { return x == 1 || x == 2 - 0x1p-7; });
  ExpectToTellApart(ChiSquared(126), ours,
                    Mapped(ours, [](double x) { return x == 1.5 ? 1.25 : x; }));
}

TEST(Statistics, RandIntIsEvenWhereAPlainMultiplyIsNot) {
  // Without its retries, a range of 3 * 2^62 would give multiples of 3 half of the time.
  constexpr absl::int128 kSize = absl::MakeInt128(0, uint64_t{3} << 62);
  const auto residues = [](absl::int128 size, int multiplier) {
    const Bytes bytes = Draw(Seeded(2024), {RandInt{INT64_MIN, INT64_MIN + size}, {30'000}});
    Sample sample;
    for (const int64_t x : View<int64_t>(bytes)) {
      sample.push_back(static_cast<double>((absl::int128{x} - INT64_MIN) * multiplier / 4 % 3));
    }
    return sample;
  };
  ExpectToTellApart(ChiSquared(3), residues(kSize, 4), residues(absl::MakeInt128(1, 0), 3));
}

TEST(Statistics, RandIntIsEvenWhereModuloIsNot) {
  const Sample bytes = Drawn(RandInt{0, 256}, DType::kUInt8, 100'000);
  ExpectToTellApart(ChiSquared(100), Drawn(RandInt{-50, 50}, DType::kInt8, 100'000),
                    Mapped(bytes, [](double x) { return std::fmod(x, 100); }));
}

TEST(Statistics, NormalFitsItsDistributionAndMoments) {
  for (const DType dtype : kFloatDTypes) {
    SCOPED_TRACE(Name(dtype));
    const Sample ours = Drawn(Normal{}, dtype, 300'000);
    const Sample shifted = Mapped(ours, [](double x) { return x + 0.02; });
    const Sample widened = Mapped(ours, [](double x) { return x * 1.015; });
    const auto power = [](int k) { return [k](double x) { return std::pow(x, k); }; };
    ExpectToTellApart(KolmogorovSmirnov([](double x) { return NormalTail(-x); }), ours, shifted);
    ExpectToTellApart(Mean(power(1), 0, 1), ours, shifted);
    ExpectToTellApart(Mean(power(2), 1, 2), ours, widened);
    ExpectToTellApart(Mean(power(3), 0, 15), ours, shifted);
    ExpectToTellApart(Mean(power(4), 3, 96), ours, widened);
  }
}

TEST(Statistics, NormalHasItsTailMass) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Sample ours = Drawn(Normal{}, dtype, 4'000'000);
    const Sample thinned = Mapped(ours, [](double x) { return std::abs(x) > 3 ? x * 0.9 : x; });
    for (const double z : {-4, -3, 3, 4}) {
      const auto beyond = [z](double x) { return x / z > 1; };
      ExpectToTellApart(Frequency(beyond, NormalTail(std::abs(z))), ours, thinned);
    }
  }
}

TEST(Statistics, NeighbouringNormalsAreIndependent) {
  const Sample ours = Drawn(Normal{}, DType::kFloat32, 400'000);
  for (const size_t lag : {1, 2, 4}) {
    ExpectToTellApart(Correlation(lag), ours, Echoing(ours, lag, 0.015));
    ExpectToTellApart(Correlation(lag, true), ours, Echoing(ours, lag, 0.15));
  }
}

TEST(Statistics, ComplexNormalHasUncorrelatedPartsOfHalfTheVariance) {
  for (const DType dtype : kComplexDTypes) {
    const Sample parts = Drawn(Normal{}, dtype, 200'000);
    const Sample ours = Mapped(parts, [](double x) { return x * std::numbers::sqrt2; });
    ExpectToTellApart(Correlation(1), ours, Echoing(ours, 1, 0.015));
    for (const size_t part : {0, 1}) {
      Sample one;
      for (size_t i = part; i < parts.size(); i += 2) one.push_back(parts[i]);
      ExpectToTellApart(Mean([](double x) { return x * x; }, 0.5, 0.5), one,
                        Mapped(one, [](double x) { return x * 1.02; }));
    }
  }
}

TEST(Statistics, TruncatedNormalFitsItsDistribution) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const auto& [a, b] : std::vector<std::pair<double, double>>{{-2, 2},
                                                                     {-INFINITY, INFINITY},
                                                                     {0, INFINITY},
                                                                     {0.5, 3},
                                                                     {-INFINITY, -0.4},
                                                                     {-0.1, 0.2},
                                                                     {5, 6},
                                                                     {-6, -5},
                                                                     {30, INFINITY}}) {
      SCOPED_TRACE(testing::Message() << Name(dtype) << " from " << a << " to " << b);
      const double side = b < 0 ? -1 : 1;  // the tail that is precise here
      const auto cdf = [=](double x) {
        return (NormalTail(side * a) - NormalTail(side * (x - 1) / 2)) /
               (NormalTail(side * a) - NormalTail(side * b));
      };
      const Sample ours = Drawn(TruncatedNormal{1, 2, 1 + 2 * a, 1 + 2 * b}, dtype, 50'000);
      // As if values had been clipped rather than truncated.
      const Sample piled = Mapped(ours, [&](double x) { return cdf(x) < 0.02 ? 1 + 2 * a : x; });
      ExpectToTellApart(KolmogorovSmirnov(cdf), ours, piled);
    }
  }
}

TEST(Statistics, BernoulliHasItsFrequency) {
  const auto one = [](double x) { return x == 1; };
  ExpectToTellApart(Frequency(one, 0.3), Drawn(Bernoulli{0.3}, DType::kBool, 1'000'000),
                    Drawn(Bernoulli{0.305}, DType::kBool, 1'000'000));
  // Finer than the first word can resolve.
  constexpr double kRare = 0.5 / 65536;
  ExpectToTellApart(Frequency(one, kRare), Drawn(Bernoulli{kRare}, DType::kBool, 6'000'000),
                    Drawn(Bernoulli{2 * kRare}, DType::kBool, 6'000'000));
}

TEST(Statistics, ExponentialFitsItsDistributionAtBothEnds) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Sample ours =
        Mapped(Drawn(Exponential{4}, dtype, 1'000'000), [](double x) { return 4 * x; });
    const auto cdf = [](double x) { return -std::expm1(-x); };
    ExpectToTellApart(KolmogorovSmirnov(cdf), ours,
                      Mapped(ours, [](double x) { return x * 1.02; }));
    const Sample narrow = Mapped(ours, [](double x) { return x > 7 ? x * 0.9 : x + 8e-5; });
    ExpectToTellApart(Frequency([](double x) { return x < 1e-4; }, cdf(1e-4)), ours, narrow);
    ExpectToTellApart(Frequency([](double x) { return x > 8; }, 1 - cdf(8)), ours, narrow);
  }
}

TEST(Statistics, RelatedStatesAreUncorrelated) {
  constexpr int kStates = 2000;
  constexpr int kLength = 100;
  const std::map<std::string, std::function<State(uint64_t)>> families = {
      {"consecutive draws", [](uint64_t i) { return State{.seed = 7, .position = {i}}; }},
      {"neighbouring seeds", [](uint64_t i) { return Seeded(i); }},
      {"neighbouring upper halves of seeds", [](uint64_t i) { return Seeded(i << 32); }},
      {"forks", [](uint64_t i) { return Seeded(ChildSeed(7, std::to_string(i))); }},
  };
  for (const auto& [name, state] : families) {
    SCOPED_TRACE(name);
    Sample ours;
    for (int i = 0; i < kStates; ++i) {
      std::ranges::copy(DrawValues(state(i), {Normal{}, {kLength}}), std::back_inserter(ours));
    }
    ExpectToTellApart(Correlation(kLength), ours, Echoing(ours, kLength, 0.02));
    ExpectToTellApart(Correlation(kLength, true), ours, Echoing(ours, kLength, 0.2));
  }
}

// One number from each of many permutations of n items.
Sample OverPermutations(int64_t n, int draws, const std::function<double(const Sample&)>& summary) {
  State state = Seeded(2024);
  Sample sample;
  for (int i = 0; i < draws; ++i) {
    sample.push_back(summary(Values(Expand(Reserve(state, {Permutation{}, {n}})), DType::kInt64)));
  }
  return sample;
}

TEST(Statistics, AllShortPermutationsAreEquallyLikely) {
  constexpr int kDraws = 20'000;
  const auto digits = [](const Sample& order) {
    return std::accumulate(order.begin(), order.end(), 0.0,
                           [](double number, double digit) { return 10 * number + digit; });
  };
  std::mt19937 engine(1);
  for (int n = 2, factorial = 2; n <= 5; factorial *= ++n) {
    // The classic mistakes: swapping with any place, or (where that is fair) never with itself.
    Sample biased;
    for (int draw = 0; draw < kDraws; ++draw) {
      Sample order(n);
      std::iota(order.begin(), order.end(), 0);
      for (int i = n > 2 ? 0 : 1; i < n; ++i) std::swap(order[i], order[n > 2 ? engine() % n : 0]);
      biased.push_back(digits(order));
    }
    ExpectToTellApart(ChiSquared(factorial), OverPermutations(n, kDraws, digits), biased);
  }
}

// The smallest network mixes worst. Neighbours share a row, and items 16 apart a column.
TEST(Statistics, PairsInALongPermutationAreUnrelated) {
  constexpr int kItems = 257;
  for (const int apart : {1, 16}) {
    const Sample ours = OverPermutations(kItems, 40'000, [=](const Sample& order) {
      return std::fmod(order[apart] - order[0] + kItems, kItems);
    });
    const auto sticky = [=](double gap) { return gap == kItems - 1 ? apart : gap; };
    ExpectToTellApart(ChiSquared(kItems - 1), ours, Mapped(ours, sticky));
  }
}

TEST(Statistics, LongPermutationsAreOddHalfOfTheTime) {
  const auto parity = [](Sample order) {
    int swaps = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      for (; order[i] != static_cast<double>(i); ++swaps) {
        std::swap(order[i], order[static_cast<size_t>(order[i])]);
      }
    }
    return swaps % 2;
  };
  // A textbook Feistel network, which xors, is always even.
  for (const int n : {512, 1000}) {
    ExpectToTellApart(ChiSquared(2), OverPermutations(n, 2000, parity), Sample(2000, 0));
  }
}

TEST(Statistics, ASliceOfAHugePermutationIsUniform) {
  constexpr int64_t kItems = 1'000'000'000'000;
  const Sample ours = DrawValues(Seeded(2024), {Permutation{}, {kItems}}, Box{{{0, 200'000}}});
  ExpectToTellApart(KolmogorovSmirnov([](double x) { return x / kItems; }), ours,
                    Mapped(ours, [](double x) { return x * 0.985; }));
}

}  // namespace
}  // namespace tensorand::test
