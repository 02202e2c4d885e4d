#include "kernels/backends/cpu/philox_blocks.h"

#include <random>
#include <vector>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

// Each count up to this takes another mix of the unrolled loop and its tail.
constexpr size_t kMostBlocks = 72;
constexpr PhiloxBlock kUnwritten = {1, 2, 3, 4};

template <typename Fill, typename Expected>
void ExpectBlocks(size_t count, const Fill& fill, const Expected& expected) {
  std::vector<PhiloxBlock> blocks(kMostBlocks + 1, kUnwritten);
  fill(blocks.data());
  for (size_t i = 0; i < count; ++i) ASSERT_EQ(blocks[i], expected(i)) << i << " of " << count;
  EXPECT_EQ(blocks[(count + kPhiloxPadding - 1) / kPhiloxPadding * kPhiloxPadding], kUnwritten);
}

TEST(PhiloxBlocks, EqualsOneBlockAtATimeOnEveryInstructionSet) {
  ForEachCpuTarget([] {
    std::mt19937_64 engine(1);
    for (size_t count = 0; count <= kMostBlocks; ++count) {
      const PhiloxKey key(engine());
      const uint64_t fixed = engine();
      std::vector<uint64_t> listed(kMostBlocks);
      for (uint64_t& half : listed) half = engine();
      ExpectBlocks(
          count, [&](void* out) { PhiloxBlocks(key, listed.data(), fixed, count, out); },
          [&](size_t i) { return Philox(key, listed[i], fixed); });
      ExpectBlocks(
          count, [&](void* out) { PhiloxBlocks(key, fixed, listed.data(), count, out); },
          [&](size_t i) { return Philox(key, fixed, listed[i]); });
    }
  });
}

}  // namespace
}  // namespace tensorand::test
