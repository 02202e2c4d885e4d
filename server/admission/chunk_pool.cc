#include "server/admission/chunk_pool.h"

#include <utility>

#include "kernels/base/errors.h"

namespace tensorand::server {

absl::StatusOr<std::shared_ptr<std::byte>> ChunkPool::Take(Device& device) {
  HostBuffer buffer;
  {
    const MutexLock lock(mutex_);
    if (std::vector<HostBuffer>& idle = idle_[&device]; !idle.empty()) {
      buffer = std::move(idle.back());
      idle.pop_back();
    }
  }
  if (buffer == nullptr) {
    TENSORAND_ASSIGN_OR_RETURN(buffer, device.AllocateHost(kChunkBytes));
  }
  std::byte* data = buffer.get();
  auto give_back = [this, &device, buffer = std::move(buffer)](std::byte* /*data*/) mutable {
    const MutexLock lock(mutex_);
    std::vector<HostBuffer>& idle = idle_[&device];
    if (idle.size() < kMostIdle) idle.push_back(std::move(buffer));
  };
  return std::shared_ptr<std::byte>(data, std::move(give_back));
}

}  // namespace tensorand::server
