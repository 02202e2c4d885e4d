#include "kernels/dispatch/fork.h"

#include <set>
#include <string>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

TEST(Fork, SeedIsTheStartOfASha256) {
  // printf '\7\0\0\0\0\0\0\0worker-0' | sha256sum, with its first eight bytes reversed.
  EXPECT_EQ(ChildSeed(7, "worker-0"), 0xdcf4c6f5d3df2ef7U);
}

TEST(Fork, EachChildIsFixedByItsLabelAlone) {
  State parent = Seeded(7);
  std::set<Bytes> streams = {Draw(parent, {Uniform{}, {8}})};
  for (const char* label : {"3", "0", "2", "1"}) {
    Reserve(parent, {Uniform{}, {8}});
    const State child = Fork(BuiltinRegistry(), parent, label).value();
    EXPECT_EQ(child, Fork(BuiltinRegistry(), Seeded(7), label).value());
    streams.insert(Draw(child, {Uniform{}, {8}}));
  }
  EXPECT_EQ(streams.size(), 5);
}

TEST(Fork, AnEmptyOrOverlongLabelIsRefused) {
  for (const std::string& label : {std::string(), std::string(kLongestLabel + 1, 'x')}) {
    EXPECT_THAT(Fork(BuiltinRegistry(), Seeded(7), label), Refuses("label"));
  }
}

}  // namespace
}  // namespace tensorand::test
