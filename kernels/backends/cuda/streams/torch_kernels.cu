// Compiles the table of torch-cuda for the GPU, and with it the table's scalar samplers.
#include "kernels/backends/cuda/launch/on_gpu.h"
#include "kernels/backends/cuda/streams/attention_launch.h"
#include "kernels/backends/cuda/streams/grid_launch.h"
#include "kernels/backends/cuda/streams/packed_launch.h"
#include "kernels/backends/cuda/streams/thread_kernel.cuh"
#include "kernels/backends/cuda/streams/torch_kernels.h"
#include "kernels/streams/torch/cuda_stream.h"
#include "kernels/streams/torch/cuda_table.h"

namespace tensorand::cuda {

void AddTorchKernels(Registry& registry) {
  AddKernels(registry, frameworks::kTorchCuda, frameworks::TorchCudaTable<OnGpu>(), kCudaBackend);
}

}  // namespace tensorand::cuda
