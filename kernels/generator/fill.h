#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/dispatch/expansion.h"

namespace tensorand {

// The caller's memory.
struct Destination {
  std::span<std::byte> bytes;
  // In elements, for each dimension of what is selected. Without them the tensor has `layout`, and
  // `bytes` must be exactly as large as it is.
  std::optional<Shape> strides;
  Layout layout = Layout::kRowMajor;
  Device* device = nullptr;    // that the memory belongs to; null for the CPU
  void* queue = nullptr;       // on which a GPU's work is ordered; it is not waited for
  Device* run_on = nullptr;    // null for the memory's own device
  bool allow_fallback = true;  // to the CPU, with the same bytes
};

// The writing of a recipe's values, each at its own index. All that could refuse it has been
// checked.
class Fill {
 public:
  // `recipe` must come from Registry::Plan or have passed Registry::Validate.
  static absl::StatusOr<Fill> Create(const Recipe& recipe, const Selection& selection,
                                     const Destination& out, const StopToken& stop = {});

  const Expansion& expansion() const { return *expansion_; }

  // The memory, if it is the host's, the CPU is to write it, and it has no gaps. Otherwise null.
  std::byte* plain_memory() const;
  // Leaves nothing for Run to do.
  void MarkWritten() { written_ = true; }

  absl::Status Run(const StopToken& stop = {});

 private:
  Fill() = default;

  absl::Status ScatterOnHost(const Runs& places, const StopToken& stop);

  // The large parts are on the heap, because a short draw would be spent moving them.
  std::unique_ptr<Expansion> expansion_;
  const Device* home_ = nullptr;
  std::span<std::byte> bytes_;
  void* queue_ = nullptr;
  bool written_ = false;
  std::unique_ptr<Runs> places_;  // of the bytes, where the kernel cannot write them there itself
};

}  // namespace tensorand
