#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/dispatch/kernel.h"

namespace tensorand {

using HostBuffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

// Lets another process of this machine map a GPU's memory.
struct IpcTicket {
  std::string handle;      // a cudaIpcMemHandle_t
  std::string pci_bus_id;  // two processes may number one GPU differently
};

struct MappedMemory {
  std::shared_ptr<std::byte> data;  // unmapped when the last copy goes
  int ordinal = 0;                  // the GPU, as this process numbers it
};

// The memory of a device that has its own, which the host cannot address. Thread-safe.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // An allocation takes whole pages of this size, since exporting it gives its pages away.
  virtual int64_t page_bytes() const = 0;

  // `footprint` bytes, of which those from `used` on are zero.
  virtual absl::StatusOr<HostBuffer> Allocate(int64_t used, int64_t footprint) const = 0;

  // Enqueues a copy. `from` has been read by the time this returns.
  virtual absl::Status Upload(std::span<const std::byte> from, std::byte* to,
                              void* queue) const = 0;

  // Has `fill` enqueue dense bytes in scratch memory, and then copies them to the runs of `to`.
  virtual absl::Status Scatter(absl::FunctionRef<absl::Status(std::span<std::byte>)> fill,
                               const Runs& runs, std::byte* to, void* queue) const = 0;

  // Gives `enqueue` a queue, and waits for what it puts there.
  virtual absl::Status RunAndWait(absl::FunctionRef<absl::Status(void* queue)> enqueue) const = 0;

  // A kernel whose elements are those at `from`.
  virtual std::unique_ptr<Kernel> MakeCopyKernel(const std::byte* from,
                                                 int64_t element_size) const = 0;

  // `allocation` must come straight from Allocate; the ticket gives all of it away.
  virtual absl::StatusOr<IpcTicket> Export(std::byte* allocation) const = 0;
};

}  // namespace tensorand
