#pragma once

#include <cstdint>

#include "kernels/backends/cuda/device/queue_memory.h"

namespace tensorand::cuda {

// Keys and values in the GPU's memory, with room to sort them.
class Pairs {
 public:
  static absl::StatusOr<Pairs> Make(uint32_t count, cudaStream_t stream);

  // Stable, by the keys' lowest `bits`. It changes where the keys and the values are.
  absl::Status Sort(uint32_t count, int bits, cudaStream_t stream);

  QueueMemory<uint64_t> keys;
  QueueMemory<uint32_t> values;

 private:
  QueueMemory<uint64_t> spare_keys_;
  QueueMemory<uint32_t> spare_values_;
};

}  // namespace tensorand::cuda
