#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/dispatch/expansion.h"

namespace tensorand {

// The caller's memory.
struct Destination {
  std::span<std::byte> bytes;
  // In elements, for each dimension of what is selected. Without them the tensor is row-major, and
  // `bytes` must be exactly as large as it is.
  std::optional<Shape> strides;
  Device* device = nullptr;  // that the memory belongs to, and that does the work; null for the CPU
  void* queue = nullptr;     // on which a GPU's work is ordered; it is not waited for
};

// The writing of a recipe's values, each at its own index. All that could refuse it has been
// checked.
class Fill {
 public:
  // `recipe` must come from Registry::Plan or have passed Registry::Validate.
  static absl::StatusOr<Fill> Create(const Recipe& recipe, const Selection& selection,
                                     const Destination& out, const StopToken& stop = {});

  absl::Status Run(const StopToken& stop = {});

 private:
  Fill(Expansion expansion, const Device& home, std::span<std::byte> bytes, void* queue)
      : expansion_(std::move(expansion)), home_(&home), bytes_(bytes), queue_(queue) {}

  absl::Status ScatterOnHost(const Runs& places, const StopToken& stop);

  Expansion expansion_;
  const Device* home_;
  std::span<std::byte> bytes_;
  void* queue_;
  std::optional<Runs> places_;  // of the bytes, where the kernel cannot write them there itself
};

}  // namespace tensorand
