// The pinned bits of every stream, on every instruction set and on the GPU.
#include "kernels/testing/vectors.h"

#include <set>

#include "absl/strings/str_replace.h"
#include "kernels/testing/replay.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

using testing::IsEmpty;

class VectorsTest : public testing::TestWithParam<std::string> {
 protected:
  const std::vector<VectorCase> cases_ = ReadVectors(GetParam());
};

TEST_P(VectorsTest, HoldOnEveryCpuTarget) {
  ForEachCpuTarget([&] {
    for (const VectorCase& vectors : cases_) EXPECT_THAT(Replay(vectors), IsEmpty());
  });
}

TEST_P(VectorsTest, HoldOnTheGpu) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  for (const VectorCase& vectors : cases_) EXPECT_THAT(Replay(vectors, Gpu()), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Files, VectorsTest, testing::ValuesIn(VectorFiles()),
                         [](const auto& file) {
                           return absl::StrReplaceAll(file.param, {{"-", "_"}, {".jsonl", ""}});
                         });

TEST(Vectors, AWrongHashOrValueIsNoticed) {
  VectorCase vectors = ReadVectors("native-distributions.jsonl").front();
  vectors.draws.front().sha256.back() ^= 1;
  vectors.draws.back().head = {-1};
  EXPECT_EQ(Replay(vectors).size(), 2);
}

TEST(Vectors, PinEveryKernelByAHash) {
  std::set<KernelKey> pinned;
  for (const std::string& file : VectorFiles()) {
    for (const VectorCase& vectors : ReadVectors(file)) {
      const Stream* stream = BuiltinRegistry().FindStream(Seeded(0, vectors.stream).stream).value();
      for (const auto& [tensor, selection, options, sha256, binds, head, atol] : vectors.draws) {
        if (sha256.empty() || !binds.empty()) continue;
        pinned.insert({stream->key(), Name(tensor.distribution), tensor.dtype, kCpuBackend});
      }
    }
  }
  for (const KernelKey& key : BuiltinRegistry().Kernels()) {
    EXPECT_TRUE(key.backend != kCpuBackend || pinned.contains(key))
        << key.stream << " " << key.distribution << " in " << Name(key.dtype);
  }
}

}  // namespace
}  // namespace tensorand::test
