#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"
#include "kernels/backends/cuda/cuda_status.h"

namespace tensorand {

// Makes a GPU current for a scope. The caller may be a framework's thread, with its own choice.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) {
    cudaGetDevice(&previous_);
    changed_ = previous_ != ordinal;
    if (changed_) status_ = CudaStatus(cudaSetDevice(ordinal));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (changed_) cudaSetDevice(previous_);
  }

  const absl::Status& status() const { return status_; }

 private:
  int previous_ = 0;
  bool changed_ = false;
  absl::Status status_;
};

}  // namespace tensorand
