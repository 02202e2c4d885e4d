#pragma once

#include <memory>
#include <string_view>

#include "kernels/backends/cuda/launch/launching_kernel.h"

namespace tensorand::cuda {

template <typename Draw>
concept HasCudaKernel = requires(const Draw& draw) { MakeCudaKernel(draw); };

// The back end of a stream's table (kernels/streams/engines/launch_rows.h). The namespace of a draw
// has MakeCudaKernel(draw), or else Launch(draw, runs, out, stream) if there is nothing to prepare.
struct OnGpu {
  static constexpr std::string_view kName = kCudaBackend;

  template <HasCudaKernel Draw>
  static std::unique_ptr<Kernel> KernelOf(const Draw& draw) {
    return MakeCudaKernel(draw);
  }

  template <typename Draw>
  static std::unique_ptr<Kernel> KernelOf(const Draw& draw) {
    return MakeLaunchingKernel([draw](const Runs& runs, std::byte* out, cudaStream_t stream) {
      return Launch(draw, runs, out, stream);
    });
  }
};

}  // namespace tensorand::cuda
