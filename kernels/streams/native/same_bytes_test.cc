// One recipe gives the same bytes wherever and however it is expanded.

#include <algorithm>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/testing/testing.h"
#include "kernels/testing/vectors.h"

namespace tensorand::test {
namespace {

// Repeats each parameter that is a tensor along the last dimension.
void Fit(TensorSpec& tensor) {
  for (Operand& operand : tensor.operands) {
    std::vector<uint64_t> numbers(tensor.shape.back() * (operand.parameter == "weights" ? 2 : 1));
    if (operand.parameter == "weights" && SizeOf(tensor.dtype) == 1) {
      tensor.shape.back() = 60;
      numbers.resize(120);
    }
    const std::span<const uint64_t> given = operand.values->numbers;
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = given[i % given.size()];
    operand = Operand::From(operand.parameter, {std::ssize(numbers)}, operand.integers,
                            OwnedValues(numbers))
                  .value();
  }
}

// The pinned draws reach every sampler and its rare paths. This gives each another shape.
void ForEachKindOfDraw(const Shape& shape, absl::FunctionRef<void(const Recipe&)> body) {
  std::set<std::pair<std::string_view, DType>> tried;
  for (const VectorCase& vector : ReadVectors("native-distributions.jsonl")) {
    State state = Seeded(vector.seed);
    for (const VectorDraw& draw : vector.draws) {
      SCOPED_TRACE(testing::Message() << vector.name << ", offset " << state.position.offset);
      TensorSpec tensor = draw.tensor;
      tensor.shape = shape;
      Fit(tensor);
      if (!Validate(tensor).ok()) tensor.shape = {4, 4, 8};  // a permutation in a narrow dtype
      body(Reserve(state, tensor));
      tried.emplace(Name(tensor.distribution), tensor.dtype);
    }
  }
  for (const KernelKey& key : BuiltinRegistry().Kernels()) {
    EXPECT_TRUE(key.stream != "native" || tried.contains({key.distribution, key.dtype}))
        << "native-distributions.jsonl has no " << key.distribution << " in " << Name(key.dtype);
  }
}

Expansion PrepareOn(Device& device, const Recipe& recipe, const Selection& selection,
                    Layout layout = Layout::kRowMajor) {
  Region region = Region::Resolve(recipe.tensor.shape, selection, layout).value();
  return Expansion::Create(BuiltinRegistry(), recipe, std::move(region), {device, device, false})
      .value();
}

// A selection from a tensor of rank 3, with the flat position of each element that it gives.
struct Part {
  Selection selection;
  Layout layout = Layout::kRowMajor;
  std::vector<int64_t> positions;
};

Part RandomBox(const Shape& shape, Layout layout, std::mt19937& engine) {
  Box box;
  for (const int64_t size : shape) {
    const int64_t start = static_cast<int64_t>(engine()) % size;
    const int64_t stop = start + 1 + static_cast<int64_t>(engine()) % (size - start);
    box.ranges.push_back(engine() % 3 == 0 ? Range{0, size} : Range{start, stop});
  }
  Part part{box, layout};
  const Shape strides = {shape[1] * shape[2], shape[2], 1};
  part.positions = {0};
  for (const int dimension : layout == Layout::kRowMajor ? Shape{0, 1, 2} : Shape{2, 1, 0}) {
    const Range& range = box.ranges[dimension];
    for (const int64_t outer : std::exchange(part.positions, {})) {
      for (int64_t i = range.start; i < range.stop; ++i) {
        part.positions.push_back(outer + i * strides[dimension]);
      }
    }
  }
  return part;
}

// Listed entries of the first `dimensions`, in any order and with repeats.
Part RandomList(const Shape& shape, int dimensions, std::mt19937& engine) {
  Coo coo{std::vector<std::vector<int64_t>>(dimensions)};
  std::vector<int64_t> positions;
  const int64_t width = ElementCount(Shape(shape.begin() + dimensions, shape.end()));
  for (int64_t listed = 0; listed < 2 + 300 / width; ++listed) {
    int64_t entry = 0;
    for (int i = 0; i < dimensions; ++i) {
      coo.indices[i].push_back(static_cast<int64_t>(engine()) % shape[i]);
      entry = entry * shape[i] + coo.indices[i].back();
    }
    for (int64_t i = 0; i < width; ++i) positions.push_back(entry * width + i);
  }
  return {coo, Layout::kRowMajor, positions};
}

// Reads random parts in random chunks, and compares them with the whole tensor from the CPU.
void ExpectPartsOfTheWhole(Device& device) {
  std::mt19937 engine(1);
  ForEachKindOfDraw({5, 11, 67}, [&](Recipe recipe) {
    if (engine() % 2 == 0) recipe.tensor.diagonal = {.num = 12, .step = 9, .value = 1};
    const Bytes whole = Expand(recipe);
    const Shape& shape = recipe.tensor.shape;
    const int64_t size = SizeOf(recipe.tensor.dtype);
    for (const Part& part :
         {RandomBox(shape, Layout::kRowMajor, engine),
          RandomBox(shape, Layout::kColumnMajor, engine), RandomList(shape, 1, engine),
          RandomList(shape, 2, engine), RandomList(shape, 3, engine)}) {
      Bytes expected;
      for (const int64_t position : part.positions) {
        expected.insert(expected.end(), &whole[position * size], &whole[position * size] + size);
      }
      Expansion expansion = PrepareOn(device, recipe, part.selection, part.layout);
      Bytes read(expected.size(), std::byte{0xA5});
      for (int64_t left = std::ssize(part.positions); left > 0;) {
        const int64_t count = std::min<int64_t>(left, 1 + engine() % part.positions.size());
        left -= count;
        ASSERT_THAT(expansion.Read(left * size, {&read[left * size], size_t(count * size)}),
                    IsOk());
      }
      ASSERT_TRUE(read == expected) << "selection " << part.selection.index();
    }
  });
}

TEST(SameBytes, OnEveryInstructionSet) {
  ForEachKindOfDraw({3, 50, 101}, [](const Recipe& recipe) {
    const Bytes best = Expand(recipe);
    ForEachCpuTarget([&] { EXPECT_TRUE(Expand(recipe) == best); });
  });
}

TEST(SameBytes, InAnySelectionAndChunks) { ExpectPartsOfTheWhole(TestDevices().cpu()); }

TEST(SameBytes, InEveryLayoutOfALargeTensor) {
  for (const DType dtype : {DType::kFloat8E5M2, DType::kBFloat16, DType::kFloat32,
                            DType::kComplex64, DType::kComplex128}) {
    for (const Shape& shape : {Shape{2, 64, 9000}, {1100, 3, 71}, {33, 1030, 37}}) {
      State state = Seeded(1);
      const Recipe recipe = Reserve(state, {Uniform{}, shape, dtype, Diagonal{900, 77, 1}});
      const Bytes whole = Expand(recipe);
      const int64_t size = SizeOf(dtype);
      for (const Layout layout : {Layout::kColumnMajor, Layout::kChannelsLast}) {
        const Shape steps = layout == Layout::kColumnMajor
                                ? Shape{1, shape[0], shape[0] * shape[1]}
                                : Shape{shape[1] * shape[2], 1, shape[1]};
        Bytes expected(whole.size());
        for (int64_t i = 0; i < ElementCount(shape); ++i) {
          const int64_t place = i / shape[2] / shape[1] * steps[0] +
                                i / shape[2] % shape[1] * steps[1] + i % shape[2] * steps[2];
          std::copy_n(&whole[i * size], size, &expected[place * size]);
        }
        ForEachCpuTarget([&] {
          const HostBuffer aligned = TestDevices().cpu().AllocateHost(whole.size()).value();
          const std::span read(aligned.get(), whole.size());
          ASSERT_THAT(PrepareOn(TestDevices().cpu(), recipe, All{}, layout).Read(0, read), IsOk());
          EXPECT_TRUE(std::ranges::equal(read, expected)) << Name(dtype) << " " << ToString(shape);
        });
      }
    }
  }
}

// One thread's pieces are large enough to bypass the cache, and eight threads' are not.
TEST(SameBytes, OnOneThreadAndEight) {
  const Devices one(1);
  const Devices eight(8);
  for (const Distribution& distribution :
       {Distribution(Normal{}), {RandInt{0, 2'140'000'000}}, {Permutation{}}}) {
    State state = Seeded(1);
    const Recipe recipe = Reserve(state, {distribution, {20'011, 101}});
    for (const Selection& selection : {Selection(), {Box{{{}, {3, 70}}}}}) {
      EXPECT_TRUE(Expand(recipe, selection, &one.cpu()) == Expand(recipe, selection, &eight.cpu()));
    }
  }
}

class SameBytesOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  }
};

TEST_F(SameBytesOnGpu, ForEveryKindOfDraw) {
  ForEachKindOfDraw({3, 401, 499}, [](const Recipe& recipe) {
    EXPECT_TRUE(Expand(recipe, All{}, Gpu()) == Expand(recipe));
  });
}

TEST_F(SameBytesOnGpu, InAnySelectionAndChunks) { ExpectPartsOfTheWhole(*Gpu()); }

TEST_F(SameBytesOnGpu, FarIntoAHugeTensor) {
  constexpr int64_t kSide = int64_t{1} << 20;
  State state = Seeded(1);
  const Recipe recipe = Reserve(state, {Normal{}, {4 * kSide - 1, kSide - 3, kSide - 5}});
  const Box box{{{3 * kSide, 3 * kSide + 211}, {kSide - 1003, kSide - 3}, {7, 30}}};
  EXPECT_TRUE(Expand(recipe, box, Gpu()) == Expand(recipe, box));
}

// More readers than the device has lanes, each with more than a lane holds.
TEST_F(SameBytesOnGpu, ForManyReadersAtOnce) {
  State state = Seeded(1);
  const Recipe recipe = Reserve(state, {Uniform{}, {1'000'000, 99}});
  Rows rows;
  for (int64_t i = 0; i < 50'000; ++i) rows.ids.push_back(i * 7919 % 1'000'000);
  const Bytes expected = Expand(recipe, rows);
  std::vector<std::jthread> readers;
  for (int reader = 0; reader < 12; ++reader) {
    readers.emplace_back([&] { EXPECT_TRUE(Expand(recipe, rows, Gpu()) == expected); });
  }
}

}  // namespace
}  // namespace tensorand::test
