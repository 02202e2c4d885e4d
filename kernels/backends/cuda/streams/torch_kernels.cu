// Compiles the table of torch-cuda for the GPU, and with it the table's scalar samplers.
#include "kernels/backends/cuda/launch/on_gpu.h"
#include "kernels/backends/cuda/streams/attention_launch.h"
#include "kernels/backends/cuda/streams/grid_launch.h"
#include "kernels/backends/cuda/streams/packed_launch.h"
#include "kernels/backends/cuda/streams/thread_kernel.cuh"
#include "kernels/backends/cuda/streams/torch_kernels.h"
#include "kernels/backends/cuda/streams/torch_shuffle.h"
#include "kernels/streams/torch/cuda_stream.h"
#include "kernels/streams/torch/cuda_table.h"

namespace tensorand::cuda {

void AddTorchKernels(Registry& registry) {
  const auto add = [&](std::string_view key, frameworks::ExponentialDraw exponential) {
    AddKernels(registry, key, frameworks::TorchCudaTable<OnGpu>(exponential), kCudaBackend);
  };
  add(frameworks::kTorchCuda, frameworks::TorchCudaDrawOf);
  add("torch-cuda@2.16", frameworks::ExponentialDrawOf216);
}

}  // namespace tensorand::cuda
