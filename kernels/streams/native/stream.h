#pragma once

#include <string_view>

#include "kernels/dispatch/registry.h"

namespace tensorand::native {

inline constexpr std::string_view kName = "native";

// Refuses parameters that have passed the common checks, but leave no right answer in the dtype.
absl::Status CheckSampler(const TensorSpec& tensor);

// Adds the stream, with a CPU kernel for every distribution.
void Register(Registry& registry);

}  // namespace tensorand::native
