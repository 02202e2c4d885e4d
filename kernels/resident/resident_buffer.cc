#include "kernels/resident/resident_buffer.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "kernels/base/errors.h"
#include "kernels/resident/expand_onto.h"

namespace tensorand {
namespace {

// Takes its values from memory, so that a device reads a buffer as it would compute a tensor.
class CopyKernel final : public Kernel {
 public:
  CopyKernel(const std::byte* from, int64_t element_size)
      : from_(from), element_size_(element_size) {}

  absl::Status Fill(const Runs& elements, std::byte* out, const FillContext& /*context*/) override {
    const Runs runs = elements.InScalars(element_size_);
    for (uint64_t run = 0; run < runs.count; ++run) {
      std::memcpy(out + run * runs.length, from_ + runs.Start(run), runs.length);
    }
    return absl::OkStatus();
  }

 private:
  const std::byte* from_;
  int64_t element_size_;
};

}  // namespace

int64_t ResidentBuffer::Footprint(const Device& device, int64_t bytes) {
  const int64_t page =
      device.memory() != nullptr ? device.memory()->page_bytes() : int64_t{64} << 10;
  return std::max<int64_t>(1, (bytes + page - 1) / page) * page;
}

absl::StatusOr<ResidentBuffer> ResidentBuffer::Allocate(Device& device, int64_t bytes) {
  const DeviceName& name = device.info().name;
  const DeviceMemory* own = device.memory();
  if (own == nullptr && name.kind != kCpuKind) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "device", name.ToString(),
                      " cannot hold tensors; run on the CPU or a GPU");
  }
  TENSORAND_ASSIGN_OR_RETURN(HostBuffer memory, own != nullptr
                                                    ? own->Allocate(bytes, Footprint(device, bytes))
                                                    : device.AllocateHost(bytes));
  return ResidentBuffer(device, std::move(memory), bytes);
}

absl::Status ResidentBuffer::Fill(Expansion& expansion, const StopToken& stop) {
  const std::span<std::byte> all(memory_.get(), size_);
  const DeviceMemory* own = device_->memory();
  if (own == nullptr) return expansion.Read(0, all, stop);
  const int64_t most = expansion.longest_launch_bytes();
  for (int64_t done = 0; done < size_; done += most) {
    TENSORAND_RETURN_IF_ERROR(stop.Check());
    const std::span piece = all.subspan(done, std::min(most, size_ - done));
    TENSORAND_RETURN_IF_ERROR(own->RunAndWait(
        [&](void* queue) { return ExpandOnto(*device_, expansion, done, piece, {stop, queue}); }));
  }
  return absl::OkStatus();
}

absl::Status ResidentBuffer::Read(const Region& region, int64_t element_size, int64_t offset,
                                  std::span<std::byte> out, const StopToken& stop) const {
  const DeviceMemory* own = device_->memory();
  const std::unique_ptr<Kernel> copy =
      own != nullptr ? own->MakeCopyKernel(memory_.get(), element_size)
                     : std::make_unique<CopyKernel>(memory_.get(), element_size);
  const std::optional<DiagonalPatch> no_diagonal;
  return device_->FillHost({*copy, region, no_diagonal, element_size, offset / element_size,
                            std::ssize(out) / element_size},
                           out.data(), stop);
}

absl::StatusOr<IpcTicket> ResidentBuffer::Export() const {
  if (const DeviceMemory* own = device_->memory()) return own->Export(memory_.get());
  return FieldError(absl::StatusCode::kFailedPrecondition, "handle",
                    "only a tensor held on a GPU can be mapped");
}

}  // namespace tensorand
