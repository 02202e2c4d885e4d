#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/selection/selection.h"

namespace tensorand {

std::string_view Name(Layout layout);

// Takes our names, NumPy's and PyTorch's, in any case: "F", "channels_last", "NHWC".
absl::StatusOr<Layout> ParseLayout(std::string_view text);

// The dimensions of a tensor, from the one that varies slowest in memory to the fastest.
absl::StatusOr<std::vector<size_t>> MemoryOrder(Layout layout, size_t rank);

}  // namespace tensorand
