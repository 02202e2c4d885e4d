// Every kernel gives the same bytes however, and wherever, they are asked for.
#include <algorithm>
#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "kernels/backends/cpu/tile_writer.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

std::vector<Distribution> DistributionsFor(const KernelKey& key) {
  const bool is_triton = key.stream.starts_with("triton");
  if (key.distribution == Uniform::kName) {
    return {key.stream == "cinn" || is_triton ? Uniform{} : Uniform{-0.3, 7.4}};
  }
  if (key.distribution == RandInt::kName) {
    if (key.dtype == DType::kBool) return {RandInt{0, 2}};
    if (ExactIntegers(key.dtype).greatest < 1 << 30) return {RandInt{3, 100}};
    if (ExactIntegers(key.dtype).least == 0) return {RandInt{3, 100}, RandInt{5, 4'000'000'000}};
    return {RandInt{3, 100}, RandInt{-2'000'000'000, 2'000'000'000}};
  }
  if (key.distribution == Normal::kName) return {is_triton ? Normal{} : Normal{0.5, 3}};
  if (key.distribution == TruncatedNormal::kName) {
    return {TruncatedNormal{0, 1, -1, 2}, TruncatedNormal{0, 1, 1, 2}};
  }
  if (key.distribution == Bernoulli::kName) return {Bernoulli{0.3}};
  if (key.distribution == Permutation::kName) return {Permutation{}};
  if (key.distribution == Exponential::kName) return {Exponential{0.7}};
  if (key.distribution == Dropout::kName) return {Dropout{0.3}};
  if (key.distribution.ends_with("attention-dropout")) {
    return {DistributionNamed(key.distribution).value()};
  }
  if (key.distribution == Threshold::kName) return {Threshold{}, Threshold{139}};
  if (key.distribution == Poisson::kName) return {Poisson{30}, Poisson{5000}};
  if (key.distribution == RawBits::kName) return {RawBits{}};
  if (key.distribution == LogNormal::kName) return {LogNormal{0.5, 1.5}};
  if (key.distribution == Cauchy::kName) return {Cauchy{0.5, 3}};
  if (key.distribution == Geometric::kName) return {Geometric{0.1}};
  if (key.distribution == Slope::kName) return {Slope{}};
  if (key.distribution == Gamma::kName) return {Gamma{2.5}};
  if (key.distribution == Binomial::kName) return {Binomial{60, 0.9}};
  if (key.distribution == Beta::kName) return {Beta{0.9, 2}};
  if (key.distribution == Gumbel::kName) return {Gumbel{0.5, 3}};
  if (key.distribution == Laplace::kName) return {Laplace{0.5, 3}};
  if (key.distribution == Dirichlet::kName) return {Dirichlet{0.09}};
  if (key.distribution == Multinomial::kName) return {Multinomial{3000, 0.017}};
  if (key.distribution == Sample::kName) return {Sample{20'000}, Sample{500'000}};
  if (key.distribution == Categorical::kName) {
    if (key.stream == "python") return {Categorical{}};
    if (key.stream == "paddle-gpu") return {Categorical{.replace = false}};
    return {Categorical{}, Categorical{.replace = false}};
  }
  ADD_FAILURE() << "there are no parameters to try " << key.distribution << " with";
  return {};
}

bool IsKnownRefusal(const KernelKey& key, bool op_seeded, const absl::Status& refusal) {
  const std::string field = DetailOf(refusal).field;
  if (field == "op_seed") return op_seeded;
  const bool too_few_integers =
      (key.distribution == Permutation::kName || key.distribution == Sample::kName) &&
      SizeOf(key.dtype) <= 2;
  const bool overflows_half =
      op_seeded && key.stream == "paddle-gpu" && key.dtype == DType::kFloat16;
  const bool unconfirmed = !op_seeded && key.stream == "paddle-gpu" &&
                           key.distribution == Uniform::kName && IsComplex(key.dtype);
  return field == "dtype" && (too_few_integers || overflows_half || unconfirmed);
}

// The same draw with each real parameter that can be one as a tensor, of fractions of its number.
TensorSpec WithTensors(TensorSpec tensor) {
  std::mt19937 random(1);
  const auto vary = [&]<typename T>(const auto& parameter, [[maybe_unused]] const T& number) {
    if constexpr (std::is_same_v<T, double>) {
      std::vector<double> values(ElementCount(tensor.shape));
      for (double& value : values) value = number * static_cast<double>(1 + random() % 64) / 64;
      // A truncated normal's interval must stay whole, and near its mean.
      const bool is_cut = std::holds_alternative<TruncatedNormal>(tensor.distribution);
      if (!parameter.may_be_tensor || (is_cut && parameter.name != "low")) return absl::OkStatus();
      tensor.operands.push_back(
          Operand::Of(std::string(parameter.name), tensor.shape, values).value());
    }
    return absl::OkStatus();
  };
  EXPECT_THAT(ForEachParameter(tensor.distribution, vary), IsOk());
  return tensor;
}

// Visits every framework kernel, and again with an op seed or tensors, where it takes them. The
// geometry is small, so that a small tensor takes several rounds.
void ForEachRecipe(const Shape& shape, Arithmetic arithmetic,
                   absl::FunctionRef<void(const Recipe&)> visit) {
  const Registry& registry = BuiltinRegistry();
  for (const KernelKey& key : registry.Kernels()) {
    if (key.stream == "native" || key.backend != kCpuBackend) continue;
    if (key.stream.ends_with("@2.4")) continue;  // NumPy's two releases share their code.
    const bool grid = key.stream.starts_with("torch-cuda") || key.stream == "paddle-gpu";
    const uint64_t seed = key.stream.starts_with("numpy-legacy") ? 0x89ABCDEF : 0x123456789ABCDEF;
    State state = Seeded(seed, absl::StrCat(key.stream, grid ? ":3x256" : ""));
    state.position.offset = key.stream == "cinn" ? 0 : 700;
    for (const Distribution& distribution : DistributionsFor(key)) {
      for (const std::optional<int64_t> op_seed : {std::optional<int64_t>(), {-7}}) {
        TensorSpec tensor{distribution, shape, key.dtype};
        if (key.distribution == Categorical::kName) tensor = WithTensors(tensor);
        absl::StatusOr<Recipe> recipe = registry.Plan(state, tensor, {op_seed, arithmetic});
        SCOPED_TRACE(absl::StrCat(key.stream, " ", key.distribution, " ", Name(key.dtype),
                                  op_seed ? " with an op seed" : ""));
        if (recipe.ok()) {
          visit(*recipe);
          const Stream& stream = *registry.FindStream(state.stream).value();
          if (!tensor.operands.empty() || stream.OperandUseOf(tensor) == OperandUse::kRefused)
            continue;
          recipe->tensor = WithTensors(tensor);
          EXPECT_THAT(registry.Validate(*recipe), IsOk());
          visit(*recipe);
        } else {
          EXPECT_TRUE(IsKnownRefusal(key, op_seed.has_value(), recipe.status())) << recipe.status();
        }
      }
    }
  }
}

Bytes Elements(const Bytes& whole, DType dtype, const std::vector<int64_t>& positions) {
  Bytes picked;
  for (const int64_t position : positions) {
    const auto first = whole.begin() + position * SizeOf(dtype);
    picked.insert(picked.end(), first, first + SizeOf(dtype));
  }
  return picked;
}

constexpr int64_t kRows = 139;
constexpr int64_t kColumns = 59;  // The tensor ends 9 elements after a tile of a sequential stream.

void ExpectPartsToMatch(const Recipe& recipe, const Bytes& whole, Device* device) {
  const auto expect = [&](const Selection& selection, const std::vector<int64_t>& rows,
                          int64_t first_column, int64_t end_column) {
    std::vector<int64_t> positions;
    for (const int64_t row : rows) {
      for (int64_t i = first_column; i < end_column; ++i) positions.push_back(row * kColumns + i);
    }
    EXPECT_TRUE(Expand(recipe, selection, device) ==
                Elements(whole, recipe.tensor.dtype, positions))
        << "selection of kind " << selection.index();
  };
  std::vector<int64_t> later_rows(kRows - 21);
  std::iota(later_rows.begin(), later_rows.end(), 21);
  expect(Box{{{21, kRows}}}, later_rows, 0, kColumns);
  expect(Box{{{21, kRows}, {5, 16}}}, later_rows, 5, 16);
  expect(Box{{{21, kRows}, {58, 59}}}, later_rows, 58, 59);
  const std::vector<int64_t> shuffled = {138, 17, 0, 17, 17, 120, 18, 138, 52};
  expect(Rows{shuffled}, shuffled, 0, kColumns);

  // Pieces of uneven length, mostly in order, into memory with every alignment.
  std::mt19937 random(recipe.start.seed);
  const int64_t size = SizeOf(recipe.tensor.dtype);
  Expansion expansion = Prepare(recipe, All{}, device);
  Bytes pieces(whole.size());
  for (int64_t first = 0; first < kRows * kColumns;) {
    const int64_t count = std::min<int64_t>(1 + random() % 2500, kRows * kColumns - first);
    ASSERT_THAT(expansion.Read(first * size, std::span(pieces).subspan(first * size, count * size)),
                IsOk());
    first += random() % 4 == 0 ? -first / 2 : count;
  }
  EXPECT_TRUE(pieces == whole) << "read in pieces";
}

TEST(ConsistencyTest, PartsAreThoseOfTheWhole) {
  ForEachRecipe({kRows, kColumns}, Arithmetic::kPortable,
                [](const Recipe& recipe) { ExpectPartsToMatch(recipe, Expand(recipe), nullptr); });
}

TEST(ConsistencyTest, ANoncontiguousTorchNormalIsMadeAsShortOnesAre) {
  State one_by_one = Seeded(3, "torch-cpu");
  Reserve(one_by_one, {Normal{}, {1}});  // leaves a spare value
  State state = one_by_one;
  const Recipe recipe =
      Reserve(state, {Normal{1, 2}, {kRows, kColumns}, DType::kFloat32, {}, true});
  Bytes expected;
  for (int64_t i = 0; i < kRows * kColumns; ++i) {
    const Bytes value = Expand(Reserve(one_by_one, {Normal{1, 2}, {1}}));
    expected.insert(expected.end(), value.begin(), value.end());
  }
  EXPECT_TRUE(Expand(recipe) == expected);
  EXPECT_EQ(state, one_by_one);
  ExpectPartsToMatch(recipe, expected, nullptr);
}

TEST(ConsistencyTest, AReadThatBypassesTheCacheGivesTheBytesOfSmallOnes) {
  constexpr size_t kLarge = TileWriter::kLeastStreamedBytes;
  for (const DType dtype : {DType::kBFloat16, DType::kFloat64, DType::kComplex128}) {
    const size_t size = SizeOf(dtype);
    State state = Seeded(3, "torch-cpu");
    const Recipe recipe =
        Reserve(state, {Normal{}, {static_cast<int64_t>(kLarge / size) + 1500}, dtype});
    Expansion expansion = Prepare(recipe, All{}, nullptr);
    Bytes small(kLarge + 1500 * size);
    const std::span all(small);
    ASSERT_THAT(expansion.Read(0, all.first(kLarge / 2)), IsOk());
    ASSERT_THAT(expansion.Read(kLarge / 2, all.subspan(kLarge / 2)), IsOk());
    for (const size_t skipped : {size_t{0}, 3 * size}) {
      Bytes large(small.begin(), small.begin() + static_cast<int64_t>(skipped));
      large.resize(small.size());
      ASSERT_THAT(expansion.Read(skipped, std::span(large).subspan(skipped)), IsOk());
      EXPECT_TRUE(large == small) << Name(dtype) << " from byte " << skipped;
    }
  }
}

TEST(ConsistencyTest, EveryCpuTargetAgrees) {
  ForEachRecipe({kRows, kColumns}, Arithmetic::kPortable, [](const Recipe& recipe) {
    const Bytes best = Expand(recipe);
    ForEachCpuTarget([&] { EXPECT_TRUE(Expand(recipe) == best); });
  });
}

TEST(ConsistencyTest, TheGpuAgreesWithTheCpu) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  ForEachRecipe({kRows, kColumns}, Arithmetic::kPortable, [](Recipe recipe) {
    if (BuiltinRegistry().FindKernel(recipe, kCudaBackend) == nullptr) return;
    ExpectPartsToMatch(recipe, Expand(recipe), Gpu());
    if (recipe.start.stream.name != "paddle-gpu" || recipe.op_seeded) return;
    for (int slide = 1; slide < 4; ++slide) {
      ++recipe.start.position.offset;
      EXPECT_TRUE(Expand(recipe, All{}, Gpu()) == Expand(recipe)) << "slid by " << slide;
    }
  });
}

TEST(ConsistencyTest, HardwareArithmeticIsTheSameEverywhere) {
  ForEachRecipe({kRows, kColumns}, Arithmetic::kHardware, [](const Recipe& recipe) {
    if (recipe.arithmetic != Arithmetic::kHardware) return;
    const Bytes whole = Expand(recipe);
    const bool has_gpu_kernel = BuiltinRegistry().FindKernel(recipe, kCudaBackend) != nullptr;
    ExpectPartsToMatch(recipe, whole, has_gpu_kernel ? Gpu() : nullptr);
    ForEachCpuTarget([&] { EXPECT_TRUE(Expand(recipe) == whole); });
  });
}

TEST(ConsistencyTest, TheCpuFollowsTheGpusArithmeticIntoTheTails) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const auto expect = [&](const char* stream, const Distribution& distribution,
                            std::optional<int64_t> op_seed) {
      State state = Seeded(11, stream);
      const Recipe recipe =
          Reserve(state, {distribution, {1 << 27}, dtype}, {op_seed, Arithmetic::kHardware});
      EXPECT_TRUE(Expand(recipe, All{}, Gpu()) == Expand(recipe))
          << stream << " " << Name(distribution) << " " << Name(dtype);
    };
    expect("torch-cuda:t4", Normal{}, {});
    expect("torch-cuda:t4", Exponential{}, {});
    expect("paddle-gpu:t4", Normal{}, 5);
  }
}

// The usual shape is odd, and so has no packs.
TEST(ConsistencyTest, PartsOfPackedDropoutAreThoseOfTheWhole) {
  for (const DType dtype : Dropout::kNativeDTypes) {
    for (const int64_t pack : {2, 4, 8}) {
      State state = Seeded(9, "torch-cuda:1x256");
      const Recipe recipe = Reserve(state, {Dropout{0.4, pack}, {8 * kRows, kColumns}, dtype});
      const Bytes whole = Expand(recipe);
      std::vector<int64_t> positions;
      for (int64_t i = 21 * kColumns; i < 8 * kRows * kColumns; ++i) {
        if (i % kColumns >= 5 && i % kColumns < 16) positions.push_back(i);
      }
      EXPECT_TRUE(Expand(recipe, All{}, Gpu()) == whole);
      EXPECT_TRUE(Expand(recipe, Box{{{21, 8 * kRows}, {5, 16}}}, Gpu()) ==
                  Elements(whole, dtype, positions));
    }
  }
}

TEST(ConsistencyTest, TheGpuAgreesAcrossTheLaunchesOfAHugeTensor) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  for (const int64_t size : {(int64_t{1} << 29) + 1, (int64_t{1} << 40) + 12345, kMaxElements}) {
    State state = Seeded(5, "torch-cuda:t4");
    const Recipe recipe = Reserve(state, {Uniform{}, {size}});
    const Box middle{{{size / 2 - 300'001, size / 2 + 300'003}}};
    EXPECT_TRUE(Expand(recipe, middle, Gpu()) == Expand(recipe, middle)) << size;
  }
}

// The dense kernel keeps the high half of a counter fixed.
TEST(ConsistencyTest, TheGpuAgreesWhereACounterCarries) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  constexpr int64_t kCarry = int64_t{1} << 32;
  State native = Seeded(5);
  for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
    const Recipe recipe = Reserve(native, {Uniform{}, {kMaxElements}, dtype});
    for (const int64_t before : {0, 64, 8192, 100'000}) {
      const Box across{{{24 * kCarry - before, 24 * kCarry + 100'003}}};
      EXPECT_TRUE(Expand(recipe, across, Gpu()) == Expand(recipe, across)) << before;
    }
  }
}

// Each draw takes the bits of the native stream whose seed is the draw's key.
TEST(PaddleXpuTest, IsTheNativeUniformOfOneKey) {
  for (const DType dtype :
       {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kComplex64}) {
    const Uniform uniform{-2, 5};
    const DType part = IsComplex(dtype) ? DType::kFloat32 : dtype;
    std::seed_seq sequence = {2026};
    std::mt19937_64 paddle(sequence);
    State state = Seeded(2026, "paddle-xpu");
    for (const int64_t op_seed : {0, 0, -1, 9, 0}) {
      Reserve(state, {uniform, {0, 4}, dtype});
      const Recipe recipe = Reserve(state, {uniform, {1001}, dtype}, {.op_seed = op_seed});
      const uint64_t key = op_seed == 0 ? paddle() : op_seed;
      const std::vector<double> real = DrawValues(Seeded(key), {uniform, {1001}, part});
      const std::vector<double> imaginary = DrawValues(Seeded(key + 1), {uniform, {1001}, part});
      std::vector<double> expected;
      for (size_t i = 0; i < real.size(); ++i) {
        expected.push_back(real[i]);
        if (IsComplex(dtype)) expected.push_back(imaginary[i]);
      }
      EXPECT_EQ(Values(Expand(recipe), dtype), expected) << Name(dtype) << " " << op_seed;
    }
  }
}

}  // namespace
}  // namespace tensorand::test
