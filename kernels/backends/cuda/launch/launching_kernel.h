#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <utility>

#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/dispatch/kernel.h"

namespace tensorand::cuda {

// The kernel whose Fill is launch(runs, out, stream).
template <typename Launch>
std::unique_ptr<Kernel> MakeLaunchingKernel(Launch launch) {
  class LaunchingKernel final : public Kernel {
   public:
    explicit LaunchingKernel(Launch launch) : launch_(std::move(launch)) {}

    absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
      return CudaStatus(launch_(runs, out, static_cast<cudaStream_t>(context.queue)));
    }

   private:
    Launch launch_;
  };
  return std::make_unique<LaunchingKernel>(std::move(launch));
}

}  // namespace tensorand::cuda
