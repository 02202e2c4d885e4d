#include <atomic>
#include <span>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

TEST(Expansion, RefusesAReadThatIsNotWholeElementsOfTheSelection) {
  State state = Seeded(1);
  Expansion expansion = Prepare(Reserve(state, {Uniform{}, {4}}));
  Bytes buffer(32);
  const std::span bytes(buffer);
  EXPECT_THAT(expansion.Read(0, bytes.first(16)), IsOk());
  EXPECT_THAT(expansion.Read(4, bytes.first(16)), Refuses("out"));
  EXPECT_THAT(expansion.Read(-4, bytes.first(4)), Refuses("out"));
  EXPECT_THAT(expansion.Read(2, bytes.first(4)), Refuses("out"));
  EXPECT_THAT(expansion.Read(0, bytes.first(6)), Refuses("out"));
  EXPECT_THAT(expansion.Read(0, bytes.subspan(1, 4)), Refuses("out"));
}

TEST(Expansion, StopsWhenNobodyWantsTheRest) {
  State state = Seeded(1);
  Expansion expansion = Prepare(Reserve(state, {Uniform{1, 2}, {1 << 22}}));
  Bytes bytes(4 << 22);
  std::atomic<int> checks = 0;
  const StopToken stop(
      [&] { return ++checks > 1 ? absl::CancelledError("gone") : absl::OkStatus(); });
  EXPECT_THAT(expansion.Read(0, bytes, stop), FailsWith(absl::StatusCode::kCancelled, "gone"));
  EXPECT_EQ(View<float>(bytes).back(), 0);
}

}  // namespace
}  // namespace tensorand::test
