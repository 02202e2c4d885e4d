// Replays what the frameworks themselves gave.
#include "kernels/testing/vectors.h"

#include "absl/strings/str_replace.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

void Replay(const VectorCase& vectors, Device* gpu) {
  State state = Seeded(vectors.seed, vectors.stream);
  for (VectorDraw draw : vectors.draws) {
    SCOPED_TRACE(vectors.name + " " + ToString(draw.tensor.shape));
    if (gpu != nullptr) draw.options.arithmetic = Arithmetic::kHardware;
    const Bytes bytes = Expand(Reserve(state, draw.tensor, draw.options), draw.selection, gpu);

    const Bytes first(bytes.begin(), bytes.begin() + std::min<ptrdiff_t>(256, std::ssize(bytes)));
    std::vector<double> head = Values(first, draw.tensor.dtype);
    ASSERT_GE(head.size(), draw.head.size());
    head.resize(draw.head.size());
    EXPECT_THAT(head, testing::Pointwise(testing::DoubleNear(draw.atol), draw.head));
    const bool binds = draw.hash_binds.empty() || (draw.hash_binds == "gpu" && gpu != nullptr);
    if (binds && !draw.sha256.empty()) {
      EXPECT_EQ(Sha256(bytes), draw.sha256);
    }
  }
}

class VectorsTest : public testing::TestWithParam<std::string> {
 protected:
  const std::vector<VectorCase> cases_ = ReadVectors(GetParam() + ".jsonl");
};

TEST_P(VectorsTest, HoldOnEveryCpuTarget) {
  ForEachCpuTarget([&] {
    for (const VectorCase& vectors : cases_) Replay(vectors, nullptr);
  });
}

TEST_P(VectorsTest, HoldOnTheGpu) {
  if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  for (const VectorCase& vectors : cases_) {
    Replay(vectors, Seeded(0, vectors.stream).stream.geometry ? Gpu() : nullptr);
  }
}

INSTANTIATE_TEST_SUITE_P(Frameworks, VectorsTest,
                         testing::Values("cinn", "paddle-cpu", "paddle-gpu", "paddle-op-seed",
                                         "paddle-published", "torch-cpu", "torch-cpu-every-dtype",
                                         "torch-cuda", "torch-cuda-every-dtype"),
                         [](const auto& file) {
                           return absl::StrReplaceAll(file.param, {{"-", "_"}});
                         });

}  // namespace
}  // namespace tensorand::test
