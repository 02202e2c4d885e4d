#pragma once

#include <cstdint>
#include <utility>

#include "kernels/backends/cuda/launch/elements.cuh"
#include "kernels/backends/cuda/launch/prepared_kernel.h"
#include "kernels/backends/cuda/launch/sort.h"

namespace tensorand::cuda {

struct ReadTable {
  __device__ void operator()(uint64_t item) const {
    out.Store(item, int64_t{table[runs.PositionOf(item)]});
  }

  SlottedRuns runs;
  const uint32_t* table;
  Output out;
};

// A permutation that is made whole, by sorting, before any of it is read.
class ShuffleKernel : public PreparedKernel {
 public:
  explicit ShuffleKernel(const TensorSpec& tensor)
      : size_(static_cast<uint32_t>(ElementCount(tensor.shape))), type_(tensor.dtype) {}

 protected:
  // Leaves the permutation in the values.
  virtual absl::Status Shuffle(Pairs& pairs, uint32_t size, cudaStream_t stream) const = 0;

 private:
  absl::Status Prepare(cudaStream_t stream) final {
    TENSORAND_ASSIGN_OR_RETURN(Pairs pairs, Pairs::Make(size_, stream));
    TENSORAND_RETURN_IF_ERROR(Shuffle(pairs, size_, stream));
    TENSORAND_ASSIGN_OR_RETURN(table_, Keep<uint32_t>(std::move(pairs.values)));
    return absl::OkStatus();
  }

  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) final {
    return CudaStatus(LaunchForEach(ReadTable{SlottedRuns(runs, 1), table_, {type_, out}},
                                    runs.count * runs.length, stream));
  }

  uint32_t size_;
  native::OutputType type_;
  const uint32_t* table_ = nullptr;
};

}  // namespace tensorand::cuda
