#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/device_memory.h"
#include "kernels/dispatch/device_name.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/selection/diagonal_patch.h"
#include "kernels/selection/region.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

struct DeviceInfo {
  DeviceName name;
  std::string backend;
  std::string description;
  int64_t memory_bytes = 0;
  std::optional<Geometry> geometry;
};

// Hardware that is there, but cannot be run on.
struct UnusableDevice {
  std::string name;  // as in "gpu:1", or only the kind if its driver fails as a whole
  std::string reason;
};

// The selected elements first .. first + count - 1 of one tensor.
struct FillJob {
  Kernel& kernel;
  const Region& region;
  const std::optional<DiagonalPatch>& diagonal;
  int64_t element_size;
  int64_t first;
  int64_t count;
};

// A graph that copied from the host would, when run again, read memory that has been freed.
inline absl::Status CannotCapture(std::string_view what) {
  return WithReason("GRAPH_CAPTURE",
                    FieldError(absl::StatusCode::kFailedPrecondition, "out", what,
                               " cannot be captured in a CUDA graph; draw before the capture"));
}

// Something that runs kernels. Thread-safe.
class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }

  // Returns once the elements are in `out`, which is host memory.
  virtual absl::Status FillHost(const FillJob& job, std::byte* out, const StopToken& stop) = 0;

  // `out` is this device's own memory. On a GPU the work is only enqueued, on `context.queue`.
  virtual absl::Status FillResident(const FillJob& job, std::byte* out,
                                    const FillContext& context) = 0;

  // Host memory that FillHost reaches at its best speed.
  virtual absl::StatusOr<HostBuffer> AllocateHost(size_t bytes) = 0;

  // Null for the CPU, and for a device that delivers only to host memory.
  virtual const DeviceMemory* memory() const { return nullptr; }

  // Whether work on `queue` is being recorded in a graph, to be run again and again.
  virtual bool IsCapturing(void* /*queue*/) const { return false; }

 private:
  DeviceInfo info_;
};

}  // namespace tensorand
