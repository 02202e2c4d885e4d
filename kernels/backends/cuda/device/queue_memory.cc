#include "kernels/backends/cuda/device/queue_memory.h"

#include <algorithm>
#include <map>

#include "absl/base/no_destructor.h"
#include "kernels/base/mutex.h"

namespace tensorand::cuda {
namespace {

// CUDA's default pool returns its memory to the driver whenever a stream is synchronised, and
// getting it back takes longer than most kernels.
class Pools {
 public:
  absl::StatusOr<cudaMemPool_t> Of(int ordinal) {
    const MutexLock lock(mutex_);
    cudaMemPool_t& pool = pools_[ordinal];
    if (pool != nullptr) return pool;
    const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                      .location = {cudaMemLocationTypeDevice, ordinal}};
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMemPoolCreate(&pool, &properties)));
    uint64_t kept_bytes = uint64_t{64} << 20;
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes)));
    return pool;
  }

 private:
  Mutex mutex_;
  std::map<int, cudaMemPool_t> pools_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<void*> AllocateBytes(size_t bytes, cudaStream_t stream) {
  static absl::NoDestructor<Pools> pools;
  int ordinal = 0;
  TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaGetDevice(&ordinal)));
  TENSORAND_ASSIGN_OR_RETURN(cudaMemPool_t pool, pools->Of(ordinal));
  void* memory = nullptr;
  TENSORAND_RETURN_IF_ERROR(
      CudaStatus(cudaMallocFromPoolAsync(&memory, std::max<size_t>(bytes, 1), pool, stream)));
  return memory;
}

bool Captures(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return CudaStatus(cudaStreamIsCapturing(stream, &capture)).ok() &&
         capture != cudaStreamCaptureStatusNone;
}

}  // namespace tensorand::cuda
