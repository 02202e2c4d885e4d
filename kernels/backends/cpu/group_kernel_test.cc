#include "kernels/backends/cpu/group_kernel.h"

#include <cstring>
#include <random>
#include <vector>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

// Each scalar is its own position.
class Positions final : public GroupKernel {
 public:
  Positions(uint64_t group_size, uint64_t parts)
      : GroupKernel({group_size, sizeof(uint64_t), parts}), group_size_(group_size) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    ASSERT_LE(count, kTileGroups);
    for (uint64_t i = 0; i < count * group_size_; ++i) {
      const uint64_t position = numbers[i / group_size_] * group_size_ + i % group_size_;
      std::memcpy(out + i * sizeof position, &position, sizeof position);
    }
  }

  uint64_t WriteBulk(uint64_t first, uint64_t count, std::byte* out, bool streamed) const override {
    const uint64_t written = count / 8 * 8;
    EXPECT_TRUE(written == 0 || first >> 32 == (first + count - 1) >> 32);
    EXPECT_TRUE(!streamed || reinterpret_cast<uintptr_t>(out) % 64 == 0);
    for (uint64_t i = 0; i < written; ++i) {
      const uint64_t number = first + i;
      Compute(&number, 1, out + i * group_size_ * sizeof number);
    }
    return written;
  }

  uint64_t group_size_;
};

// A strided box, or a list kept in `listed`. Half of the time, every run is whole groups.
Runs RandomRuns(std::mt19937_64& engine, std::vector<int64_t>& listed) {
  const uint64_t unit = engine() % 2 == 0 ? 8 : 1;
  Runs runs{.length = unit * (1 + engine() % (uint64_t{1} << engine() % 10)),
            .base = (uint64_t{1} << (32 + engine() % 4)) - unit * (engine() % 100)};
  if (engine() % 3 == 0) {
    listed.resize(1 + engine() % 300);
    for (int64_t& start : listed) start = static_cast<int64_t>(unit * (engine() >> 10));
    runs.count = listed.size();
    runs.listed = listed.data();
    return runs;
  }
  runs.rank = static_cast<int>(engine() % 4);
  for (int i = 0; i < runs.rank; ++i) {
    runs.extents[i] = 1 + engine() % 9;
    runs.strides[i] = unit * (engine() % 100'000);
    runs.count *= runs.extents[i];
  }
  runs.first = engine() % runs.count;
  runs.count -= runs.first;
  return runs;
}

TEST(GroupKernel, FillsAnyRunsOnEveryInstructionSet) {
  ForEachCpuTarget([] {
    std::mt19937_64 engine(1);
    std::vector<int64_t> listed;
    for (int trial = 0; trial < 300; ++trial) {
      const uint64_t parts = 1 + engine() % 2;
      Positions kernel(uint64_t{1} << engine() % 4, parts);
      const Runs runs = RandomRuns(engine, listed);
      std::vector<uint64_t> expected;
      for (uint64_t run = 0; run < runs.count; ++run) {
        const uint64_t start = runs.Start(run) * parts;
        for (uint64_t i = 0; i < runs.length * parts; ++i) expected.push_back(start + i);
      }
      expected.resize(expected.size() + 8);  // must stay zero
      std::vector<uint64_t> filled(expected.size());
      ASSERT_THAT(kernel.Fill(runs, reinterpret_cast<std::byte*>(filled.data()), {{}}), IsOk());
      ASSERT_TRUE(filled == expected) << "trial " << trial;
    }
  });
}

}  // namespace
}  // namespace tensorand::test
