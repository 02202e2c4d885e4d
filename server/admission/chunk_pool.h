#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/base/mutex.h"
#include "kernels/dispatch/device.h"

namespace tensorand::server {

inline constexpr int64_t kChunkBytes = int64_t{1} << 20;

// Reuses chunk buffers: a fresh one costs page faults, and pinning one for a GPU far more.
// Thread-safe. It must outlive its chunks.
class ChunkPool {
 public:
  // kChunkBytes that `device` fills at its best speed. They return to the pool when let go.
  absl::StatusOr<std::shared_ptr<std::byte>> Take(Device& device);

 private:
  static constexpr size_t kMostIdle = 64;  // for each device

  Mutex mutex_;
  std::map<const Device*, std::vector<HostBuffer>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
