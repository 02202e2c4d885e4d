#include "kernels/backends/cuda/launch/operand_kernel.h"

#include <utility>

#include "kernels/backends/cuda/launch/launching_kernel.h"
#include "kernels/backends/cuda/launch/prepared_kernel.h"

namespace tensorand::cuda {
namespace {

class OperandKernel final : public PreparedKernel {
 public:
  OperandKernel(TensorSpec tensor, LaunchWithMaps launch)
      : tensor_(std::move(tensor)), launch_(std::move(launch)) {}

 private:
  absl::Status Prepare(cudaStream_t stream) override {
    TENSORAND_ASSIGN_OR_RETURN(maps_, UploadOperands(tensor_, stream));
    return absl::OkStatus();
  }

  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) override {
    return CudaStatus(launch_(maps_, runs, out, stream));
  }

  TensorSpec tensor_;
  LaunchWithMaps launch_;
  ArgumentMaps maps_;
};

}  // namespace

std::unique_ptr<Kernel> MakeOperandKernel(const TensorSpec& tensor, LaunchWithMaps launch) {
  if (!tensor.operands.empty()) return std::make_unique<OperandKernel>(tensor, std::move(launch));
  return MakeLaunchingKernel(std::bind_front(std::move(launch), ArgumentMaps::Of(tensor).value()));
}

}  // namespace tensorand::cuda
