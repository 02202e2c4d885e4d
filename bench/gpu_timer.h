// Times work on a GPU by its own clock. A build without CUDA links no_gpu_timer.cc instead.
#pragma once

#include <cstddef>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace tensorand {

// The seconds that the work takes which `enqueue` puts on the GPU's default stream.
absl::StatusOr<double> TimeOnGpu(int ordinal, absl::FunctionRef<absl::Status()> enqueue);

absl::Status EnqueueMemset(std::span<std::byte> out);

}  // namespace tensorand
