#include "kernels/backends/cuda/launch/sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <utility>

namespace tensorand::cuda {

absl::StatusOr<Pairs> Pairs::Make(uint32_t count, cudaStream_t stream) {
  Pairs pairs;
  TENSORAND_ASSIGN_OR_RETURN(pairs.keys, Allocate<uint64_t>(count, stream));
  TENSORAND_ASSIGN_OR_RETURN(pairs.values, Allocate<uint32_t>(count, stream));
  TENSORAND_ASSIGN_OR_RETURN(pairs.spare_keys_, Allocate<uint64_t>(count, stream));
  TENSORAND_ASSIGN_OR_RETURN(pairs.spare_values_, Allocate<uint32_t>(count, stream));
  return pairs;
}

absl::Status Pairs::Sort(uint32_t count, int bits, cudaStream_t stream) {
  cub::DoubleBuffer<uint64_t> key_buffers(keys.get(), spare_keys_.get());
  cub::DoubleBuffer<uint32_t> value_buffers(values.get(), spare_values_.get());
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    return CudaStatus(cub::DeviceRadixSort::SortPairs(scratch, bytes, key_buffers, value_buffers,
                                                      count, 0, bits, stream));
  };
  TENSORAND_RETURN_IF_ERROR(sort(nullptr));
  TENSORAND_ASSIGN_OR_RETURN(const QueueMemory<std::byte> scratch,
                             Allocate<std::byte>(bytes, stream));
  TENSORAND_RETURN_IF_ERROR(sort(scratch.get()));
  if (key_buffers.selector != 0) std::swap(keys, spare_keys_);
  if (value_buffers.selector != 0) std::swap(values, spare_values_);
  return absl::OkStatus();
}

}  // namespace tensorand::cuda
