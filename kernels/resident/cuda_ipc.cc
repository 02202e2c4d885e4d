#include "kernels/resident/cuda_ipc.h"

#include "kernels/base/errors.h"
#include "kernels/dispatch/backend.h"

namespace tensorand {

absl::StatusOr<MappedMemory> MapGpuMemory(const IpcTicket& ticket) {
  for (const auto& backend : Backends()) {
    if (backend->name() == kCudaBackend) return backend->Map(ticket);
  }
  return FieldError(absl::StatusCode::kFailedPrecondition, "handle",
                    "this program was built without CUDA");
}

}  // namespace tensorand
