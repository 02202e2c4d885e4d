// The C++ SDK with a GPU's memory.
#include <cuda_runtime_api.h>

#include <vector>

#include "absl/cleanup/cleanup.h"
#include "client/cpp/client.h"
#include "kernels/testing/matchers.h"
#include "tests/server_process.h"

namespace tensorand::client {
namespace {

using test::IsOk;
using Bytes = std::vector<std::byte>;

class SdkOnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (client_.ListDevices().value().size() < 2) GTEST_SKIP() << "there is no GPU";
  }

  ServerProcess server_;
  Client client_ = Client::Connect({.server = server_.address()}).value();
};

Bytes FromGpu(const void* data, size_t size) {
  Bytes bytes(size);
  EXPECT_EQ(cudaMemcpy(bytes.data(), data, size, cudaMemcpyDeviceToHost), cudaSuccess);
  return bytes;
}

TEST_F(SdkOnGpu, GpuMemoryGetsTheCpusBytes) {
  for (const char* stream : {"native", "torch-cpu"}) {
    DrawRequest request{Normal{}, {700, 1001}};
    request.own_seed = {.seed = 7, .stream = stream};
    const Tensor on_cpu = DrawLocally(request).value();
    const Bytes expected(on_cpu.bytes().begin(), on_cpu.bytes().end());

    void* memory = nullptr;
    ASSERT_EQ(cudaMalloc(&memory, expected.size()), cudaSuccess);
    const absl::Cleanup free_memory = [&] { cudaFree(memory); };
    const Buffer out{{static_cast<std::byte*>(memory), expected.size()}, "gpu:0"};
    ASSERT_THAT(client_.DrawLocally(request, out), IsOk());
    EXPECT_TRUE(FromGpu(memory, expected.size()) == expected);

    request.device = "gpu:0";
    const MappedTensor mapped = client_.Hold(request).value().Map().value();
    EXPECT_TRUE(FromGpu(mapped.data.get(), expected.size()) == expected);
  }
}

TEST_F(SdkOnGpu, ADrawFromAStateIsNotCapturedInAGraph) {
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, 16), cudaSuccess);
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  const Buffer out{{static_cast<std::byte*>(memory), 16}, "gpu:0", stream};
  ASSERT_THAT(client_.DrawLocally({Uniform{}, {4}}, out), IsOk());
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_THAT(client_.DrawLocally({Uniform{}, {4}}, out),
              test::FailsWith(absl::StatusCode::kFailedPrecondition, "out: a CUDA graph"));
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(client_.GetState().value().front().offset(), 1);
}

}  // namespace
}  // namespace tensorand::client
