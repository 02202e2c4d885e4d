#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "kernels/dispatch/expansion.h"

namespace tensorand {

// A tensor's bytes in the memory of the CPU or of a GPU. The const methods are thread-safe.
class ResidentBuffer {
 public:
  // What Allocate takes from the device. On a GPU that is whole pages of its own, since exporting
  // an allocation gives away its pages.
  static int64_t Footprint(const Device& device, int64_t bytes);
  static absl::StatusOr<ResidentBuffer> Allocate(Device& device, int64_t bytes);

  Device& device() const { return *device_; }

  // Returns once all of the bytes are in place.
  absl::Status Fill(Expansion& expansion, const StopToken& stop);

  // Copies to host memory the bytes of `region`, from `offset` on. The region must be a box of a
  // tensor that fits the buffer.
  absl::Status Read(const Region& region, int64_t element_size, int64_t offset,
                    std::span<std::byte> out, const StopToken& stop) const;

  absl::StatusOr<IpcTicket> Export() const;

 private:
  ResidentBuffer(Device& device, HostBuffer memory, int64_t size)
      : device_(&device), memory_(std::move(memory)), size_(size) {}

  Device* device_;
  HostBuffer memory_;
  int64_t size_;
};

}  // namespace tensorand
