#include "kernels/resident/expand_onto.h"

#include <algorithm>
#include <vector>

#include "kernels/base/errors.h"

namespace tensorand {

absl::Status ExpandOnto(const Device& home, Expansion& expansion, int64_t offset,
                        std::span<std::byte> out, const FillContext& context) {
  if (home.memory() == nullptr) return expansion.Read(offset, out, context.stop);
  if (&expansion.device() == &home) return expansion.ReadResident(offset, out, context);

  if (home.IsCapturing(context.queue)) return CannotCapture("values that the CPU makes");
  constexpr size_t kPieceBytes = size_t{1} << 20;
  std::vector<std::byte> staging(std::min(kPieceBytes, out.size()));
  for (size_t done = 0; done < out.size(); done += kPieceBytes) {
    TENSORAND_RETURN_IF_ERROR(context.stop.Check());
    const auto piece = std::span(staging).first(std::min(kPieceBytes, out.size() - done));
    TENSORAND_RETURN_IF_ERROR(
        expansion.Read(offset + static_cast<int64_t>(done), piece, context.stop));
    TENSORAND_RETURN_IF_ERROR(home.memory()->Upload(piece, &out[done], context.queue));
  }
  return absl::OkStatus();
}

}  // namespace tensorand
