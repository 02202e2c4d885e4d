#include "kernels/backends/cuda/device/diagonal.h"
#include "kernels/backends/cuda/launch/fill.cuh"

namespace tensorand::cuda {
namespace {

__global__ void WriteDiagonal(const __grid_constant__ DiagonalPatch patch,
                              const __grid_constant__ Runs runs, std::byte* out) {
  const uint64_t hits = patch.MostHits(runs);
  for (uint64_t item = FirstItem(); item < runs.count * hits; item += ItemStride()) {
    patch.Write(runs, item / hits, item % hits, out);
  }
}

}  // namespace

cudaError_t LaunchDiagonal(const DiagonalPatch& patch, const Runs& runs, std::byte* out,
                           cudaStream_t stream) {
  const unsigned blocks = BlocksFor(runs.count * patch.MostHits(runs));
  WriteDiagonal<<<blocks, kBlockThreads, 0, stream>>>(patch, runs, out);
  return cudaGetLastError();
}

}  // namespace tensorand::cuda
