// The pinned bits, on every instruction set and on the GPU.
#include "kernels/testing/vectors.h"

#include <set>
#include <utility>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

constexpr std::string_view kDistributions = "native-distributions.jsonl";

void Replay(Device* device) {
  for (const std::string_view file : {std::string_view("native.jsonl"), kDistributions}) {
    for (const VectorCase& vector : ReadVectors(file)) {
      State state = Seeded(vector.seed);
      for (const VectorDraw& draw : vector.draws) {
        const Recipe recipe = Reserve(state, draw.tensor);
        EXPECT_EQ(Sha256(Expand(recipe, draw.selection, device)), draw.sha256)
            << vector.name << ", offset " << recipe.start.position.offset;
      }
    }
  }
}

TEST(Vectors, MatchOnEveryInstructionSet) {
  ForEachCpuTarget([] { Replay(nullptr); });
}

TEST(Vectors, MatchOnTheGpu) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  Replay(Gpu());
}

TEST(Vectors, PinEveryDistributionAndDType) {
  std::set<std::pair<std::string_view, DType>> pinned;
  for (const VectorCase& vector : ReadVectors(kDistributions)) {
    for (const VectorDraw& draw : vector.draws) {
      pinned.emplace(Name(draw.tensor.distribution), draw.tensor.dtype);
    }
  }
  for (const KernelKey& key : BuiltinRegistry().Kernels()) {
    EXPECT_TRUE(key.stream != "native" || pinned.contains({key.distribution, key.dtype}))
        << key.distribution << " in " << Name(key.dtype);
  }
}

}  // namespace
}  // namespace tensorand::test
