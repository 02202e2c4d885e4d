// The two drivers of a scalar sampler, against plain loops over the same words.
#include <cmath>
#include <map>

#include "kernels/selection/operand_part.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/engines/sequential_rows.h"
#include "kernels/streams/engines/threads_cpu.h"
#include "kernels/streams/engines/twister.h"
#include "kernels/testing/testing.h"
#include "kernels/testing/toy_table.h"
#ifdef TENSORAND_TOY_GPU_TABLE
#include "kernels/testing/toy_gpu_table.h"
#endif

namespace tensorand::test {
namespace {

using frameworks::TableStream;
using frameworks::Twister32;

constexpr int64_t kRows = 139;
constexpr int64_t kColumns = 159;
constexpr uint64_t kSeed = 0x123456789;
constexpr uint64_t kOffset = 702;
constexpr int64_t kModulus = 1'000'003;

absl::StatusOr<Twister32> TwisterAt(const Recipe& /*recipe*/) { return Twister32(7); }

absl::Status CheckProgress(const Binomial& binomial, DType /*dtype*/) {
  return binomial.p > 0 ? absl::OkStatus() : InvalidField("p", "would reject for ever");
}

class InOrderStream final : public TableStream {
 public:
  InOrderStream()
      : TableStream({.name = "in-order"}, {frameworks::ScalarRow<TwisterAt, ToySampler, int64_t>(
                                              frameworks::AtMost<9>, CheckProgress)}) {}

  absl::Status ValidatePosition(const Position& /*position*/) const override { return {}; }
  absl::StatusOr<Position> SkipAhead(const Position& position) const override { return position; }
};

double PAt(int64_t position) { return static_cast<double>(1 + position % 7) / 8; }

Operand Ps(double (*p_at)(int64_t) = PAt) {
  std::vector<double> values(kRows * kColumns);
  for (int64_t i = 0; i < kRows * kColumns; ++i) values[i] = p_at(i);
  return Operand::Of("p", {kRows, kColumns}, values).value();
}

template <typename NextWord>
double Toy(double p, const NextWord& next) {
  while (true) {
    if (const uint32_t word = next(); word < p * 0x1p32)
      return static_cast<double>(word % kModulus);
  }
}

MATCHER(NeedsValues, "") {
  *result_listener << StatusOf(arg);
  const ErrorDetail detail = DetailOf(StatusOf(arg));
  return detail.reason == kOperandValuesNeeded && detail.field == "p";
}

class DriversTest : public testing::Test {
 protected:
  DriversTest() {
    TableStream::Register(registry_, std::make_unique<InOrderStream>());
    TableStream::Register(registry_,
                          std::make_unique<frameworks::GridStream>(StreamTraits{.name = "threads"},
                                                                   ToyTable<frameworks::OnCpu>()));
#ifdef TENSORAND_TOY_GPU_TABLE
    AddKernels(registry_, "threads", ToyGpuTable(), kCudaBackend);
#endif
  }

  static Recipe RecipeOf(const char* stream, DType dtype, std::vector<Operand> operands) {
    return {{{stream}, kSeed, {kOffset}},
            {.distribution = Binomial{kModulus, 0.3},
             .shape = {kRows, kColumns},
             .dtype = dtype,
             .operands = std::move(operands)}};
  }

  absl::StatusOr<Position> After(const Recipe& recipe) const {
    TENSORAND_RETURN_IF_ERROR(registry_.Validate(recipe));
    return registry_.FindStream(recipe.start.stream).value()->Advance(recipe.start, recipe, {});
  }

  std::vector<double> ValuesOf(const Recipe& recipe, const Selection& selection,
                               Device& device) const {
    EXPECT_THAT(registry_.Validate(recipe), IsOk());
    Expansion expansion = Expansion::Create(registry_, recipe,
                                            Region::Resolve(recipe.tensor.shape, selection).value(),
                                            {device, TestDevices().cpu(), /*allow_fallback=*/false})
                              .value();
    Bytes bytes(ElementCount(expansion.shape()) * SizeOf(recipe.tensor.dtype), std::byte{0xA5});
    EXPECT_THAT(expansion.Read(0, bytes), IsOk());
    return Values(bytes, recipe.tensor.dtype);
  }

  void ExpectValues(const Recipe& recipe, const std::vector<double>& whole, Device& device) const {
    EXPECT_TRUE(ValuesOf(recipe, All{}, device) == whole);
    const auto expect = [&](const Selection& selection, const std::vector<int64_t>& rows,
                            int64_t first, int64_t end) {
      std::vector<double> part;
      for (const int64_t row : rows) {
        for (int64_t i = first; i < end; ++i) part.push_back(whole[row * kColumns + i]);
      }
      EXPECT_EQ(ValuesOf(recipe, selection, device), part);
    };
    expect(Box{{{4, 9}}}, {4, 5, 6, 7, 8}, 0, kColumns);
    expect(Box{{{4, 9}, {5, 16}}}, {4, 5, 6, 7, 8}, 5, 16);
    expect(Rows{{138, 17, 0, 17}}, {138, 17, 0, 17}, 0, kColumns);
  }

  void ExpectEachThreadsOwnWords(Device& device) const {
    for (const DType dtype : {DType::kInt32, DType::kInt64}) {
      for (const bool varies : {false, true}) {
        SCOPED_TRACE(absl::StrCat(Name(dtype), varies ? " with a tensor" : ""));
        std::map<uint64_t, uint64_t> words_used;
        std::vector<double> expected;
        for (int64_t i = 0; i < kRows * kColumns; ++i) {
          const uint64_t thread = dtype == DType::kInt32 ? i : i / (5 * 96) * 96 + i % 96;
          expected.push_back(Toy(varies ? PAt(i) : 0.3, [&] {
            const uint64_t word = kOffset + words_used[thread]++;
            return Philox(PhiloxKey(kSeed), word / 4, thread)[word % 4];
          }));
        }
        Recipe recipe = RecipeOf("threads", dtype, {});
        if (varies) recipe.tensor.operands = {Ps()};
        ExpectValues(recipe, expected, device);
      }
    }
  }

  Registry registry_;
};

Recipe WithDigests(Recipe recipe) {
  recipe.tensor.operands.front().values = nullptr;
  return recipe;
}

Recipe CutTo(Recipe recipe, const Selection& selection) {
  recipe.tensor = WithOperandsCut(recipe.tensor, selection).value();
  return recipe;
}

TEST_F(DriversTest, EachThreadReadsItsOwnWords) {
  ForEachCpuTarget([&] { ExpectEachThreadsOwnWords(TestDevices().cpu()); });
}

TEST_F(DriversTest, EachThreadReadsItsOwnWordsOnAGpu) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  ExpectEachThreadsOwnWords(*Gpu());
}

TEST_F(DriversTest, ThreadsAreReservedFromDigests) {
  EXPECT_EQ(After(WithDigests(RecipeOf("threads", DType::kInt64, {Ps()}))).value(),
            Position{kOffset + 20});
}

TEST_F(DriversTest, APartOfATensorServesOnlyThreadsThatMakeOneElement) {
  const Box box{{{4, 9}}};
  const Recipe one = RecipeOf("threads", DType::kInt32, {Ps()});
  Device& cpu = TestDevices().cpu();
  EXPECT_EQ(ValuesOf(CutTo(one, box), box, cpu), ValuesOf(one, box, cpu));
  for (const char* stream : {"threads", "in-order"}) {
    EXPECT_THAT(registry_.Validate(CutTo(RecipeOf(stream, DType::kInt64, {Ps()}), box)),
                NeedsValues());
  }
}

TEST_F(DriversTest, InOrderEachElementGoesOnFromTheLast) {
  Twister32 twister(7);
  std::vector<double> expected;
  for (int64_t i = 0; i < kRows * kColumns; ++i) {
    expected.push_back(Toy(PAt(i), [&] { return twister.Next(); }));
  }
  const Recipe recipe = RecipeOf("in-order", DType::kInt64, {Ps()});
  ExpectValues(recipe, expected, TestDevices().cpu());
  EXPECT_TRUE(After(recipe).value().engine == twister.Save());
}

TEST_F(DriversTest, InOrderADigestIsValidButCannotBeReserved) {
  const Recipe recipe = WithDigests(RecipeOf("in-order", DType::kInt64, {Ps()}));
  EXPECT_THAT(registry_.Validate(recipe), IsOk());
  EXPECT_THAT(After(recipe), NeedsValues());
}

TEST_F(DriversTest, TheHostDoesNotReadATensorThatIsOnAGpu) {
  Operand elsewhere = Ps();
  elsewhere.values = std::make_shared<OperandValues>(OperandValues{
      .numbers = {static_cast<const uint64_t*>(nullptr), kRows * kColumns}, .on_gpu = true});
  EXPECT_THAT(After(RecipeOf("in-order", DType::kInt64, {elsewhere})), NeedsValues());
  const Recipe recipe = RecipeOf("threads", DType::kInt64, {elsewhere});
  EXPECT_THAT(After(recipe), IsOk());
  Device& cpu = TestDevices().cpu();
  const Region all = Region::Resolve(recipe.tensor.shape, All{}).value();
  EXPECT_THAT(Expansion::Create(registry_, recipe, all, {cpu, cpu}), Refuses("p"));
}

TEST_F(DriversTest, ASamplerIsNotGivenAValueThatItsChecksRefuse) {
  const auto after = [&](double (*p_at)(int64_t)) {
    return After(RecipeOf("in-order", DType::kInt64, {Ps(p_at)}));
  };
  EXPECT_THAT(after([](int64_t i) { return i == 5000 ? 0 : 0.5; }), Refuses("p"));
  EXPECT_THAT(after([](int64_t i) { return i == 5000 ? 1.5 : 0.5; }), Refuses("p"));
  EXPECT_THAT(after([](int64_t i) { return i == 5000 ? std::nan("") : 0.5; }), Refuses("p"));
}

}  // namespace
}  // namespace tensorand::test
