#include "kernels/backends/cuda/device/gather.h"
#include "kernels/backends/cuda/launch/fill.cuh"

namespace tensorand::cuda {
namespace {

__global__ void Gather(const __grid_constant__ Runs runs, const std::byte* from, std::byte* out) {
  for (uint64_t item = FirstItem(); item < runs.count * runs.length; item += ItemStride()) {
    out[item] = from[runs.Start(item / runs.length) + item % runs.length];
  }
}

__global__ void Scatter(const __grid_constant__ Runs runs, const std::byte* from, std::byte* out) {
  for (uint64_t item = FirstItem(); item < runs.count * runs.length; item += ItemStride()) {
    out[runs.Start(item / runs.length) + item % runs.length] = from[item];
  }
}

}  // namespace

cudaError_t LaunchScatter(const Runs& runs, const std::byte* from, std::byte* out,
                          cudaStream_t stream) {
  Scatter<<<BlocksFor(runs.count * runs.length), kBlockThreads, 0, stream>>>(runs, from, out);
  return cudaGetLastError();
}

cudaError_t LaunchGather(const Runs& runs, const std::byte* from, std::byte* out,
                         cudaStream_t stream) {
  if (runs.count == 1) {
    return cudaMemcpyAsync(out, from + runs.Start(0), runs.length, cudaMemcpyDeviceToDevice,
                           stream);
  }
  Gather<<<BlocksFor(runs.count * runs.length), kBlockThreads, 0, stream>>>(runs, from, out);
  return cudaGetLastError();
}

}  // namespace tensorand::cuda
