#pragma once

#include <span>
#include <vector>

#include "kernels/backends/cuda/device/queue_memory.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/selection/operand_map.h"

namespace tensorand::cuda {

// A kernel that puts something in the GPU's memory before its first fill, and keeps it there. Its
// fills may come on different streams.
class PreparedKernel : public Kernel {
 public:
  PreparedKernel() = default;
  PreparedKernel(const PreparedKernel&) = delete;
  PreparedKernel& operator=(const PreparedKernel&) = delete;
  ~PreparedKernel() override;

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) final;

 protected:
  virtual absl::Status Prepare(cudaStream_t stream) = 0;
  virtual absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) = 0;

  // The memory lasts as long as the kernel.
  template <typename T>
  absl::StatusOr<T*> Keep(absl::StatusOr<QueueMemory<T>> memory) {
    TENSORAND_RETURN_IF_ERROR(memory.status());
    return static_cast<T*>(kept_.emplace_back(memory->release()));
  }

  // The tensor's maps, over copies of its operands. `first` may take the place of the first's
  // numbers.
  absl::StatusOr<ArgumentMaps> UploadOperands(const TensorSpec& tensor, cudaStream_t stream,
                                              const void* first = nullptr);

 private:
  int ordinal_ = 0;
  cudaEvent_t last_use_ = nullptr;
  bool is_prepared_ = false;
  std::vector<void*> kept_;
};

}  // namespace tensorand::cuda
