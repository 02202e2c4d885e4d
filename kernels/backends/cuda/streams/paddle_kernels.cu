// Compiles the table of paddle-gpu for the GPU, and with it the table's scalar samplers.
#include "kernels/backends/cuda/launch/on_gpu.h"
#include "kernels/backends/cuda/streams/grid_launch.h"
#include "kernels/backends/cuda/streams/packed_launch.h"
#include "kernels/backends/cuda/streams/paddle_kernels.h"
#include "kernels/backends/cuda/streams/thread_kernel.cuh"
#include "kernels/backends/cuda/streams/thrust_launch.h"
#include "kernels/backends/cuda/streams/torch_shuffle.h"
#include "kernels/streams/paddle/gpu_stream.h"

namespace tensorand::cuda {

void AddPaddleKernels(Registry& registry) {
  AddKernels(registry, frameworks::kPaddleGpu, frameworks::PaddleGpuTable<OnGpu>(), kCudaBackend);
}

}  // namespace tensorand::cuda
