#include "kernels/backends/cuda/cuda_device.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <semaphore>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "kernels/backends/cuda/cuda_memory.h"
#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/backends/cuda/current_device.h"
#include "kernels/backends/cuda/diagonal.h"
#include "kernels/base/errors.h"
#include "kernels/base/mutex.h"

namespace tensorand {
namespace {

// Host reads pass through a lane: a CUDA stream with its own staging memory on the GPU.
struct Lane {
  cudaStream_t stream = nullptr;
  void* staging = nullptr;
};
constexpr int kLanes = 8;
constexpr int64_t kStagingBytes = int64_t{16} << 20;

// GPU memory for lists of runs. CUDA's default pool returns its memory to the driver whenever a
// stream is synchronised, and getting it back takes longer than most kernels.
class ListMemory {
 public:
  explicit ListMemory(int ordinal) : ordinal_(ordinal) {}
  ListMemory(const ListMemory&) = delete;
  ListMemory& operator=(const ListMemory&) = delete;
  ~ListMemory() {
    if (pool_ == nullptr) return;
    const CurrentDevice owner(ordinal_);
    cudaMemPoolDestroy(pool_);
  }

  // To be freed by cudaFreeAsync.
  absl::StatusOr<void*> Allocate(size_t bytes, cudaStream_t stream) {
    TENSORAND_ASSIGN_OR_RETURN(cudaMemPool_t pool, Pool());
    void* memory = nullptr;
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMallocFromPoolAsync(&memory, bytes, pool, stream)));
    return memory;
  }

 private:
  absl::StatusOr<cudaMemPool_t> Pool() {
    const MutexLock lock(mutex_);
    if (pool_ != nullptr) return pool_;
    const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                      .location = {cudaMemLocationTypeDevice, ordinal_}};
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMemPoolCreate(&pool_, &properties)));
    uint64_t kept_bytes = uint64_t{64} << 20;
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes)));
    return pool_;
  }

  int ordinal_;
  Mutex mutex_;
  cudaMemPool_t pool_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

bool Captures(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return CudaStatus(cudaStreamIsCapturing(stream, &capture)).ok() &&
         capture != cudaStreamCaptureStatusNone;
}

absl::Status Enqueue(const FillJob& job, Runs runs, ListMemory& lists, std::byte* out,
                     const FillContext& context) {
  auto* stream = static_cast<cudaStream_t>(context.queue);
  void* starts = nullptr;
  const absl::Cleanup free_starts = [&] {
    if (starts != nullptr) cudaFreeAsync(starts, stream);
  };
  if (runs.count == 1) {
    runs = Runs::Single(runs.Start(0), runs.length);
  } else if (runs.listed != nullptr) {
    if (Captures(stream)) return CannotCapture("a list of rows or positions");
    const size_t bytes = runs.count * sizeof(int64_t);
    TENSORAND_ASSIGN_OR_RETURN(starts, lists.Allocate(bytes, stream));
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaMemcpyAsync(starts, runs.listed, bytes, cudaMemcpyHostToDevice, stream)));
    runs.listed = static_cast<const int64_t*>(starts);
  }
  TENSORAND_RETURN_IF_ERROR(job.kernel.Fill(runs, out, context));
  if (!job.diagonal) return absl::OkStatus();
  return CudaStatus(cuda::LaunchDiagonal(*job.diagonal, runs, out, stream));
}

class CudaDevice final : public Device {
 public:
  using Device::Device;
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  ~CudaDevice() override {
    for (const Lane& lane : idle_) {
      if (lane.stream == nullptr) continue;
      const CurrentDevice owner(info().name.ordinal);
      cudaStreamDestroy(lane.stream);
      if (lane.staging != nullptr) cudaFree(lane.staging);
    }
  }

  absl::Status FillHost(const FillJob& job, std::byte* out, const StopToken& stop) override {
    const CurrentDevice current(info().name.ordinal);
    TENSORAND_RETURN_IF_ERROR(current.status());
    const int64_t most = kStagingBytes / job.element_size;
    for (int64_t done = 0; done < job.count; done += most) {
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      FillJob piece = job;
      piece.first += done;
      piece.count = std::min(most, job.count - done);
      TENSORAND_RETURN_IF_ERROR(Stage(piece, out + done * job.element_size, stop));
    }
    return absl::OkStatus();
  }

  absl::Status FillResident(const FillJob& job, std::byte* out,
                            const FillContext& context) override {
    const CurrentDevice current(info().name.ordinal);
    TENSORAND_RETURN_IF_ERROR(current.status());
    return job.region.ForEachRuns(job.first, job.count, [&](const Runs& runs, int64_t before) {
      return Enqueue(job, runs, lists_, out + before * job.element_size, context);
    });
  }

  absl::StatusOr<HostBuffer> AllocateHost(size_t bytes) override {
    const CurrentDevice current(info().name.ordinal);
    TENSORAND_RETURN_IF_ERROR(current.status());
    void* pinned = nullptr;
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaHostAlloc(&pinned, bytes, cudaHostAllocPortable)));
    return HostBuffer(static_cast<std::byte*>(pinned),
                      [ordinal = info().name.ordinal](std::byte* data) {
                        const CurrentDevice owner(ordinal);
                        cudaFreeHost(data);
                      });
  }

  const DeviceMemory* memory() const override { return memory_.get(); }

  bool IsCapturing(void* queue) const override {
    const CurrentDevice current(info().name.ordinal);
    return Captures(static_cast<cudaStream_t>(queue));
  }

 private:
  absl::Status Stage(const FillJob& job, std::byte* out, const StopToken& stop) {
    Lane lane = TakeLane();
    const absl::Cleanup give_back = [&] { GiveBack(lane); };
    if (lane.stream == nullptr) {
      TENSORAND_RETURN_IF_ERROR(
          CudaStatus(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking)));
    }
    if (lane.staging == nullptr) {
      TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMalloc(&lane.staging, kStagingBytes)));
    }
    TENSORAND_RETURN_IF_ERROR(
        FillResident(job, static_cast<std::byte*>(lane.staging), {stop, lane.stream}));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(cudaMemcpyAsync(
        out, lane.staging, job.count * job.element_size, cudaMemcpyDeviceToHost, lane.stream)));
    return CudaStatus(cudaStreamSynchronize(lane.stream));
  }

  Lane TakeLane() {
    free_lanes_.acquire();
    const MutexLock lock(mutex_);
    const Lane lane = idle_.back();
    idle_.pop_back();
    return lane;
  }

  void GiveBack(const Lane& lane) {
    {
      const MutexLock lock(mutex_);
      idle_.push_back(lane);
    }
    free_lanes_.release();
  }

  std::unique_ptr<DeviceMemory> memory_ = cuda::MakeMemory(info().name.ordinal);
  ListMemory lists_{info().name.ordinal};
  std::counting_semaphore<kLanes> free_lanes_{kLanes};
  Mutex mutex_;
  std::vector<Lane> idle_ ABSL_GUARDED_BY(mutex_){kLanes};
};

}  // namespace

std::unique_ptr<Device> MakeCudaDevice(DeviceInfo info) {
  return std::make_unique<CudaDevice>(std::move(info));
}

}  // namespace tensorand
