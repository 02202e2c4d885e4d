// Work grows with the output and the operands, and can be stopped.

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/base/pacer.h"
#include "kernels/selection/operand_checks.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

const StopToken& Stopped() {
  static const StopToken kStopped([] { return absl::CancelledError("gone"); });
  return kStopped;
}

auto IsStopped() { return FailsWith(absl::StatusCode::kCancelled, "gone"); }

// Its values are value(0), value(1) and so on.
Operand Listed(const char* name, const Shape& shape, absl::FunctionRef<double(int64_t)> value) {
  std::vector<double> values(ElementCount(shape));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = value(i);
  return Operand::Of(name, shape, values).value();
}

// The CPU, counting the rows that it is asked for any part of.
class CountingDevice final : public Device {
 public:
  explicit CountingDevice(int64_t width) : Device(TestDevices().cpu().info()), width_(width) {}

  absl::Status FillHost(const FillJob& job, std::byte* out, const StopToken& stop) override {
    uint64_t latest = UINT64_MAX;
    const auto count = [&](const Runs& runs, int64_t /*before*/) {
      for (uint64_t run = 0; run < runs.count; ++run) {
        const uint64_t start = runs.Start(run);
        for (uint64_t row = start / width_; row * width_ < start + runs.length; ++row) {
          rows_ += std::exchange(latest, row) != row ? 1 : 0;
        }
      }
      return absl::OkStatus();
    };
    job.region.ForEachRuns(job.first, job.count, count).IgnoreError();
    return TestDevices().cpu().FillHost(job, out, stop);
  }

  absl::Status FillResident(const FillJob& job, std::byte* out,
                            const FillContext& context) override {
    return FillHost(job, out, context.stop);
  }

  absl::StatusOr<HostBuffer> AllocateHost(size_t bytes) override {
    return TestDevices().cpu().AllocateHost(bytes);
  }

  int64_t rows() const { return rows_; }

 private:
  uint64_t width_;
  int64_t rows_ = 0;
};

constexpr int64_t kRows = 3;
constexpr int64_t kWidth = 40'001;

std::vector<Recipe> LongRows() {
  const Operand weights = Listed("weights", {kWidth}, [](int64_t i) { return 1 + i % 7; });
  State state = Seeded(1);
  return {Reserve(state, {Dirichlet{0.5}, {kRows, kWidth}, DType::kFloat32, Diagonal{5, 20'000}}),
          Reserve(state, {.distribution = Categorical{.replace = false},
                          .shape = {kRows, kWidth},
                          .dtype = DType::kInt32,
                          .operands = {weights}})};
}

// Expects the tensor's elements at `positions`, read in chunks. Returns how many rows were made.
int64_t RowsMadeFor(const Recipe& recipe, const Selection& selection, Layout layout,
                    const std::vector<int64_t>& positions, size_t chunk) {
  CountingDevice device(kWidth);
  Region region = Region::Resolve(recipe.tensor.shape, selection, layout).value();
  Expansion expansion =
      Expansion::Create(BuiltinRegistry(), recipe, std::move(region), {device, device}).value();
  std::vector<uint32_t> read(positions.size());
  for (size_t first = 0; first < read.size(); first += chunk) {
    const auto part = std::span(read).subspan(first, std::min(chunk, read.size() - first));
    EXPECT_THAT(expansion.Read(4 * static_cast<int64_t>(first), std::as_writable_bytes(part)),
                IsOk());
  }
  const Bytes whole = Expand(recipe);
  std::vector<uint32_t> expected(positions.size());
  std::ranges::transform(positions, expected.begin(),
                         [&](int64_t position) { return View<uint32_t>(whole)[position]; });
  EXPECT_TRUE(read == expected);
  return device.rows();
}

TEST(LongRows, AreMadeOnceInChunksOfAnySize) {
  for (const Recipe& recipe : LongRows()) {
    for (const int64_t start : {0, 999}) {
      std::vector<int64_t> positions;
      for (int64_t i = 0; i < kRows * kWidth; ++i) {
        if (i % kWidth >= start) positions.push_back(i);
      }
      for (const size_t chunk : {1000, 40'001, 90'000}) {
        EXPECT_EQ(RowsMadeFor(recipe, Box{{{}, {start}}}, Layout::kRowMajor, positions, chunk),
                  kRows);
      }
    }
  }
}

TEST(LongRows, AreMadeOnceThoughTheirElementsAlternate) {
  std::vector<int64_t> by_column;
  Coo coo{{{}, {}}};
  for (int64_t i = 0; i < kRows * kWidth; ++i) {
    coo.indices[0].push_back(i % kRows);
    coo.indices[1].push_back(i / kRows);
    by_column.push_back(i % kRows * kWidth + i / kRows);
  }
  for (const Recipe& recipe : LongRows()) {
    const size_t all = by_column.size();
    EXPECT_EQ(RowsMadeFor(recipe, All{}, Layout::kColumnMajor, by_column, all), kRows);
    EXPECT_EQ(RowsMadeFor(recipe, Rows{{0, 1, 2}}, Layout::kColumnMajor, by_column, all), kRows);
    EXPECT_EQ(RowsMadeFor(recipe, coo, Layout::kRowMajor, by_column, all), kRows);
    EXPECT_EQ(RowsMadeFor(recipe, coo, Layout::kRowMajor, by_column, all / 2 + 1), 2 * kRows);
  }
}

TEST(LongRows, CanBeReadAgainAfterAStop) {
  for (const Recipe& recipe : LongRows()) {
    Expansion expansion = Prepare(recipe);
    Bytes part(8);
    ASSERT_THAT(expansion.Read(0, part), IsOk());
    const Bytes first = part;
    ASSERT_THAT(expansion.Read(4 * kWidth, part, Stopped()), IsStopped());
    ASSERT_THAT(expansion.Read(0, part), IsOk());
    EXPECT_EQ(part, first);
  }
}

// Each bound varies along a dimension of its own, and both along the last. There the intervals are
// near 0 or near 10, so that the extremes conflict though no element does.
TensorSpec Staggered(int64_t size, double last_high = 12) {
  const auto low = [](int64_t i) { return i % 2 == 0 ? -1 : 9; };
  const auto high = [&](int64_t i) { return i + 1 == 2 * size ? last_high : i % 2 == 0 ? 2 : 12; };
  return {.distribution = TruncatedNormal{},
          .shape = {size, size, size, size, 2},
          .operands = {Listed("mean", {size, 1, 1, 1, 1}, [](int64_t i) { return i % 2; }),
                       Listed("std", {size, 1, 1, 1}, [](int64_t i) { return 1 + i % 2; }),
                       Listed("low", {size, 1, 2}, low), Listed("high", {size, 2}, high)}};
}

TEST(OperandChecks, TakeTooFewStepsToLookUpHoweverWideTheBroadcast) {
  EXPECT_THAT(CheckWholeOperands(Staggered(5000), Stopped()), IsOk());
  EXPECT_THAT(CheckWholeOperands(Staggered(5000, 8.5), Stopped()), Refuses("high"));
}

TEST(OperandChecks, AgreeWithACheckOfEachElement) {
  std::mt19937 engine(1);
  int refused = 0;
  constexpr int kTrials = 500;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto any = [&](const char* name, int least) {
      Shape shape = {2, 3, 2};
      for (int64_t& size : shape) size = engine() % 2 == 0 ? size : 1;
      if (engine() % 4 == 0) shape.erase(shape.begin());
      return Listed(name, shape, [&](int64_t) { return least + static_cast<int>(engine() % 9); });
    };
    const TensorSpec tensor{
        .distribution = Uniform{}, .shape = {2, 3, 2}, .operands = {any("low", 0), any("high", 4)}};
    const auto at = [](const Operand& operand, const Shape& index) {
      int64_t place = 0;
      const size_t lacking = index.size() - operand.shape.size();
      for (size_t i = 0; i < operand.shape.size(); ++i) {
        place = place * operand.shape[i] + index[lacking + i] % operand.shape[i];
      }
      return std::bit_cast<double>(operand.values->numbers[place]);
    };
    bool valid = true;
    for (int64_t i = 0; i < 12; ++i) {
      const Shape index = {i / 6, i / 2 % 3, i % 2};
      valid &= at(tensor.operands[0], index) <= at(tensor.operands[1], index);
    }
    EXPECT_EQ(CheckWholeOperands(tensor).ok(), valid) << "trial " << trial;
    refused += valid ? 0 : 1;
  }
  EXPECT_GT(refused, kTrials / 10);
  EXPECT_LT(refused, kTrials * 9 / 10);
}

// Every dimension has two parameters that vary along it, so no element stands for another.
TensorSpec Interlocked(int64_t size) {
  const auto low = [](int64_t i) { return i % 2 == 0 ? -1 : 9; };
  const auto high = [](int64_t i) { return i == 1 ? 8 : i % 2 == 0 ? 2 : 12; };
  return {
      .distribution = TruncatedNormal{},
      .shape = {size, size, size, 2},
      .operands = {Listed("mean", {size, size, 1, 1}, [](int64_t) { return 0; }),
                   Listed("low", {size, 1, size, 2}, low), Listed("high", {size, size, 2}, high)}};
}

TEST(OperandChecks, KeepToTheSelectionWhereTheWholeWouldCostMore) {
  const auto check = [](const TensorSpec& tensor, const Box& box, const StopToken& stop = {}) {
    return CheckOperands(tensor, Region::Resolve(tensor.shape, box).value(), stop);
  };
  const Box sound{{{0, 1}, {1, 2}, {0, 1}}};
  EXPECT_THAT(check(Interlocked(8), sound), Refuses("high"));
  const TensorSpec tensor = Interlocked(400);
  EXPECT_THAT(check(tensor, sound, Stopped()), IsOk());
  EXPECT_THAT(check(tensor, {{{7, 8}, {0, 1}}}), Refuses("high"));
  EXPECT_THAT(check(tensor, {{{0, 100}, {1}}}, Stopped()), IsStopped());
  EXPECT_THAT(check(tensor, {{{}, {1}}}, Stopped()), Refuses("mean"));
}

TEST(TruncatedNormals, WithMoreSetsOfParametersThanAreRememberedEqualThoseOfNumbers) {
  constexpr int64_t kSets = 9000;
  const auto high = [](int64_t i) { return -0.9 + static_cast<double>(i) / 4096; };
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    State state = Seeded(1);
    const Recipe recipe = Reserve(state, {.distribution = TruncatedNormal{.low = -1},
                                          .shape = {2, kSets},
                                          .dtype = dtype,
                                          .operands = {Listed("high", {kSets}, high)}});
    const std::vector<double> values = Values(Expand(recipe), dtype);
    // From there on an interval is broad, and takes the same words as with numbers.
    for (int64_t i = 4000; i < kSets; i += 101) {
      const TensorSpec plain{TruncatedNormal{0, 1, -1, high(i)}, {2, kSets}, dtype};
      EXPECT_THAT(DrawValues(Seeded(1), plain, Box{{{}, {i, i + 1}}}),
                  testing::ElementsAre(values[i], values[kSets + i]));
    }
  }
}

TEST(ShortRuns, AreGivenToAKernelInLotsThatAddUpToThem) {
  constexpr int64_t kCount = 16 * 3 * Pacer::kUsualSteps;
  State state = Seeded(1);
  const Recipe recipe = Reserve(state, {RandInt{0, 256}, {kCount, 2}, DType::kUInt8});
  const Bytes whole = Expand(recipe);
  Bytes column(kCount);
  Coo coo{{std::vector<int64_t>(kCount), std::vector<int64_t>(kCount, 1)}};
  for (int64_t i = 0; i < kCount; ++i) {
    column[i] = whole[2 * i + 1];
    coo.indices[0][i] = i;
  }
  EXPECT_TRUE(Expand(recipe, Box{{{}, {1}}}) == column);
  EXPECT_TRUE(Expand(recipe, coo) == column);
}

// The caller's piece ends once a helper has begun the other, which goes on until it is stopped.
class LopsidedKernel final : public Kernel {
 public:
  int64_t grain() const override { return 1; }

  absl::Status Fill(const Runs& runs, std::byte* /*out*/, const FillContext& context) override {
    if (runs.Start(0) == 0) {
      begun_.wait(false);
      return absl::OkStatus();
    }
    begun_ = true;
    begun_.notify_one();
    for (int turn = 0; turn < 60'000; ++turn) {
      TENSORAND_RETURN_IF_ERROR(context.stop.Check());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return absl::OkStatus();
  }

  bool has_begun() const { return begun_; }

 private:
  std::atomic<bool> begun_ = false;
};

TEST(Helpers, StopForATokenThatOnlyTheCallersThreadCanTrip) {
  LopsidedKernel kernel;
  std::atomic<bool> tripped = false;
  std::atomic<int> looks = 0;
  const StopToken stop([&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == caller && kernel.has_begun() && ++looks > 2) tripped = true;
    return tripped ? absl::CancelledError("gone") : absl::OkStatus();
  });
  const Region region = Region::Resolve({2}, All{}).value();
  Bytes out(2);
  EXPECT_THAT(TestDevices().cpu().FillHost({kernel, region, {}, 1, 0, 2}, out.data(), stop),
              IsStopped());
}

TEST(PacedSort, SortsOrStops) {
  std::mt19937 engine(1);
  for (const size_t size : {size_t{0}, Pacer::kUsualSteps, 5 * Pacer::kUsualSteps + 3}) {
    std::vector<uint64_t> items(size);
    std::ranges::generate(items, std::ref(engine));
    std::vector<uint64_t> expected = items;
    std::ranges::sort(expected);
    EXPECT_EQ(PacedSort(std::span(items), Stopped()).ok(), size <= Pacer::kUsualSteps);
    EXPECT_THAT(PacedSort(std::span(items), {}), IsOk());
    EXPECT_TRUE(items == expected);
  }
}

}  // namespace
}  // namespace tensorand::test
