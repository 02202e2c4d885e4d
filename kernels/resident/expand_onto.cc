#include "kernels/resident/expand_onto.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <vector>

#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/backends/cuda/current_device.h"
#include "kernels/base/errors.h"

namespace tensorand {

absl::Status ExpandOnto(const Device& home, Expansion& expansion, int64_t offset,
                        std::span<std::byte> out, const FillContext& context) {
  if (home.info().backend != kCudaBackend) return expansion.Read(offset, out, context.stop);
  if (&expansion.device() == &home) return expansion.ReadResident(offset, out, context);

  const CurrentDevice current(home.info().name.ordinal);
  TENSORAND_RETURN_IF_ERROR(current.status());
  constexpr size_t kPieceBytes = size_t{1} << 20;
  std::vector<std::byte> staging(std::min(kPieceBytes, out.size()));
  for (size_t done = 0; done < out.size(); done += kPieceBytes) {
    const auto piece = std::span(staging).first(std::min(kPieceBytes, out.size() - done));
    TENSORAND_RETURN_IF_ERROR(
        expansion.Read(offset + static_cast<int64_t>(done), piece, context.stop));
    // A copy from pageable memory has read its source by the time it returns.
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(cudaMemcpyAsync(&out[done], piece.data(), piece.size(), cudaMemcpyHostToDevice,
                                   static_cast<cudaStream_t>(context.queue))));
  }
  return absl::OkStatus();
}

}  // namespace tensorand
