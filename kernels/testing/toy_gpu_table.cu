#include "kernels/backends/cuda/launch/on_gpu.h"
#include "kernels/backends/cuda/streams/thread_kernel.cuh"
#include "kernels/testing/toy_gpu_table.h"

namespace tensorand::test {

frameworks::Table ToyGpuTable() { return ToyTable<cuda::OnGpu>(); }

}  // namespace tensorand::test
