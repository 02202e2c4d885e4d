#pragma once

#include <memory>

#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/dispatch/kernel.h"

namespace tensorand::frameworks {

// The kernel for any description of a draw that has a Launch function.
template <typename Draw>
std::unique_ptr<Kernel> MakeCudaKernel(const Draw& draw) {
  class CudaKernel final : public Kernel {
   public:
    explicit CudaKernel(const Draw& draw) : draw_(draw) {}

    absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
      return CudaStatus(Launch(draw_, runs, out, static_cast<cudaStream_t>(context.queue)));
    }

   private:
    Draw draw_;
  };
  return std::make_unique<CudaKernel>(draw);
}

}  // namespace tensorand::frameworks
