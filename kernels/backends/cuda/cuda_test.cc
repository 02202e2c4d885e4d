#include <cuda.h>
#include <cuda_runtime_api.h>

#include <thread>

#include "absl/cleanup/cleanup.h"
#include "kernels/backends/cuda/device/compatibility.h"
#include "kernels/resident/expand_onto.h"
#include "kernels/resident/resident_buffer.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

using testing::HasSubstr;

const cuda::Build kBuild{{70, 80, 90, 100, 120}, 80, 12090};

TEST(Compatibility, AnyDriverOfTheToolkitsMajorVersionServes) {
  for (const int driver : {12000, 12090, 13000}) EXPECT_EQ(WhyDriverIsUnusable(driver, kBuild), "");
  EXPECT_THAT(WhyDriverIsUnusable(11080, kBuild), HasSubstr("CUDA 11.8, and Tensorand needs 12.0"));
}

TEST(Compatibility, ACardNeedsMachineCodeOrADriverThatCanCompileForIt) {
  for (const int card : {70, 75, 86, 89, 90, 103, 121})
    EXPECT_EQ(WhyCardIsUnusable(card, 12000, kBuild), "");
  EXPECT_THAT(WhyCardIsUnusable(60, 13000, kBuild), HasSubstr("it is sm_60"));
  EXPECT_THAT(WhyCardIsUnusable(110, 12080, kBuild), HasSubstr("a driver for CUDA 12.9"));
  EXPECT_EQ(WhyCardIsUnusable(110, 13000, kBuild), "");
}

class CudaTest : public testing::Test {
 protected:
  void SetUp() override {
    if (Gpu() == nullptr) GTEST_SKIP() << "there is no GPU";
  }
};

CUcontext CurrentContext() {
  void* get = nullptr;
  EXPECT_EQ(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &get, 12000, cudaEnableDefault),
            cudaSuccess);
  CUcontext context = nullptr;
  EXPECT_EQ(reinterpret_cast<decltype(&cuCtxGetCurrent)>(get)(&context), CUDA_SUCCESS);
  return context;
}

// A thread that had no context would otherwise get one on GPU 0, whichever GPU it drew on.
TEST_F(CudaTest, LeavesAThreadsContextAsItWas) {
  State state = Seeded(1);
  const Recipe recipe = Reserve(state, {Uniform{}, {100}});
  const auto use = [&] {
    Expand(recipe, All{}, Gpu());
    EXPECT_THAT(Gpu()->AllocateHost(100), IsOk());
    Expansion expansion = Prepare(recipe, All{}, Gpu());
    EXPECT_THAT(ResidentBuffer::Allocate(*Gpu(), 400).value().Fill(expansion, {}), IsOk());
  };
  std::jthread([&] {
    use();
    EXPECT_EQ(CurrentContext(), nullptr);
    ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
    CUcontext own = CurrentContext();
    ASSERT_NE(own, nullptr);
    use();
    EXPECT_EQ(CurrentContext(), own);
  }).join();
}

TEST_F(CudaTest, AGraphCapturesKernelsButNoCopyFromTheHost) {
  State native = Seeded(1);
  State torch = Seeded(1, "torch-cpu");
  const Recipe recipe = Reserve(native, {Uniform{}, {10, 10}});
  Expansion dense = Prepare(recipe, All{}, Gpu());
  Expansion rows = Prepare(recipe, Rows{{9, 8, 7, 6, 5, 4, 3, 2, 1, 0}}, Gpu());
  Expansion on_cpu = Prepare(Reserve(torch, {Uniform{}, {10, 10}}));
  const HostBuffer memory = Gpu()->memory()->Allocate(400, 400).value();
  const std::span out(memory.get(), 400);
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  EXPECT_FALSE(Gpu()->IsCapturing(stream));
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_TRUE(Gpu()->IsCapturing(stream));
  EXPECT_THAT(ExpandOnto(*Gpu(), dense, 0, out, {{}, stream}), IsOk());
  EXPECT_EQ(DetailOf(ExpandOnto(*Gpu(), rows, 0, out, {{}, stream})).reason, "GRAPH_CAPTURE");
  EXPECT_EQ(DetailOf(ExpandOnto(*Gpu(), on_cpu, 0, out, {{}, stream})).reason, "GRAPH_CAPTURE");
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

// Checks the far end of a draw of more than 2^32 elements, and the byte after it.
TEST_F(CudaTest, FillsItsOwnMemoryAtAnyAlignment) {
  constexpr int64_t kElements = (int64_t{1} << 32) + 5001;
  constexpr int64_t kChecked = 20'000;
  State state = Seeded(1);
  const Recipe recipe = Reserve(state, {RandInt{1, 100}, {kElements}, DType::kInt8});
  std::byte* memory = nullptr;
  if (cudaMalloc(reinterpret_cast<void**>(&memory), kElements + 2) != cudaSuccess) {
    cudaGetLastError();
    GTEST_SKIP() << "the GPU has less than 4 GiB free";
  }
  const absl::Cleanup free = [=] { cudaFree(memory); };
  Bytes expected = Expand(recipe, Box{{{kElements - kChecked, kElements}}});
  expected.push_back(std::byte{0});
  for (const int64_t offset : {0, 1}) {
    ASSERT_EQ(cudaMemset(memory, 0, kElements + 2), cudaSuccess);
    ASSERT_THAT(Prepare(recipe, All{}, Gpu()).ReadResident(0, {memory + offset, kElements}, {{}}),
                IsOk());
    Bytes end(expected.size());
    const std::byte* from = memory + offset + kElements - kChecked;
    ASSERT_EQ(cudaMemcpy(end.data(), from, end.size(), cudaMemcpyDeviceToHost), cudaSuccess);
    EXPECT_TRUE(end == expected) << "offset " << offset;
  }
}

}  // namespace
}  // namespace tensorand::test
