#include "kernels/backends/cuda/device/cuda_device.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <semaphore>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "kernels/backends/cuda/device/cuda_memory.h"
#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/backends/cuda/device/current_device.h"
#include "kernels/backends/cuda/device/diagonal.h"
#include "kernels/backends/cuda/device/queue_memory.h"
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

absl::Status Enqueue(const FillJob& job, Runs runs, std::byte* out, const FillContext& context) {
  auto* stream = static_cast<cudaStream_t>(context.queue);
  cuda::QueueMemory<int64_t> starts;
  if (runs.count == 1) {
    runs = Runs::Single(runs.Start(0), runs.length);
  } else if (runs.listed != nullptr) {
    if (cuda::Captures(stream)) return CannotCapture("a list of rows or positions");
    TENSORAND_ASSIGN_OR_RETURN(starts, cuda::Upload(std::span(runs.listed, runs.count), stream));
    runs.listed = starts.get();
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
      return Enqueue(job, runs, out + before * job.element_size, context);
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
    return cuda::Captures(static_cast<cudaStream_t>(queue));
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
  std::counting_semaphore<kLanes> free_lanes_{kLanes};
  Mutex mutex_;
  std::vector<Lane> idle_ ABSL_GUARDED_BY(mutex_){kLanes};
};

}  // namespace

std::unique_ptr<Device> MakeCudaDevice(DeviceInfo info) {
  return std::make_unique<CudaDevice>(std::move(info));
}

}  // namespace tensorand
