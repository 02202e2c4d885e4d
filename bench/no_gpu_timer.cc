#include "bench/gpu_timer.h"

namespace tensorand {

absl::StatusOr<double> TimeOnGpu(int /*ordinal*/, absl::FunctionRef<absl::Status()> /*enqueue*/) {
  return absl::FailedPreconditionError("built without CUDA");
}

absl::Status EnqueueMemset(std::span<std::byte> /*out*/) {
  return absl::FailedPreconditionError("built without CUDA");
}

}  // namespace tensorand
