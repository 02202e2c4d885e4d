#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/runs.h"

namespace tensorand {

inline constexpr std::string_view kCpuBackend = "cpu";
inline constexpr std::string_view kCudaBackend = "cuda";

struct FillContext {
  const StopToken& stop;
  void* queue = nullptr;  // the cudaStream_t to launch on
};

// Computes the values of one recipe, without its diagonal, on one back end. Making one is quick
// and touches no device.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Writes the elements of `runs`, which are not empty, to `out`: memory of the kernel's back end,
  // aligned to the dtype's scalars. A GPU kernel only enqueues the work.
  virtual absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) = 0;

  // How many elements are worth giving to one CPU thread, or kSequential. Fill must be
  // thread-safe unless the kernel is sequential.
  static constexpr int64_t kSequential = 0;
  virtual int64_t grain() const { return int64_t{1} << 16; }

  // Whether a new place takes long to reach, so that each thread should get just one piece.
  virtual bool starts_slowly() const { return false; }
};

}  // namespace tensorand
