#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "kernels/dispatch/device.h"

namespace tensorand {

// For the kernels, on any device, that must make a whole row to give any part of it. Reads through
// this make a long row once, though it is wanted in many chunks, or between those of other rows.
class RowReader {
 public:
  // Empty if the tensor's elements can be made one by one.
  static std::optional<RowReader> For(const TensorSpec& tensor, const Region& region);

  // As Device::FillHost, for a job in that region.
  absl::Status Read(Device& device, const FillJob& job, std::byte* out, const StopToken& stop);

  // How many selected elements a GPU may be given at once, since it cannot be stopped within them.
  int64_t longest_launch() const { return longest_launch_; }

 private:
  RowReader(const TensorSpec& tensor, const Region& region);

  absl::Status ReadInOrder(Device& device, const FillJob& job, std::byte* out,
                           const StopToken& stop);
  absl::Status ReadScattered(Device& device, const FillJob& job, std::byte* out,
                             const StopToken& stop);
  absl::Status Make(Device& device, const FillJob& job, std::byte* out,
                    const StopToken& stop) const;
  // Leaves the job's elements in kept_, unless they are there.
  absl::Status Keep(Device& device, const FillJob& job, const StopToken& stop);

  Shape shape_;
  bool scattered_;
  int64_t line_;  // selected elements that follow one another within a row, at most
  int64_t longest_launch_;
  std::vector<std::byte> kept_;
  int64_t kept_from_ = -1;
};

}  // namespace tensorand
