#include <cstring>

#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/attention_launch.h"

namespace tensorand::frameworks::attention {
namespace {

template <typename OneMask>
struct MaskSource {
  using Value = uint8_t;
  static constexpr int kGroup = kMaskGroup;

  __device__ void operator()(uint64_t group, Value* out) const {
    uint32_t bits = 0;
    for (uint32_t place = 0; place < kMaskGroup;) {
      const Piece piece = mask.PieceAt(group * kMaskGroup + place);
      uint32_t kept = 0;
      for (uint32_t lane = 0; lane < OneMask::kLanes; ++lane) kept |= mask.Kept(piece.strip, lane);
      bits |= Placed(kept, piece, place);
      place += piece.count;
    }
#pragma unroll
    for (uint32_t place = 0; place < kMaskGroup; place += 4) {
      const uint32_t bools = AsBools(bits >> place);
      memcpy(out + place, &bools, sizeof bools);
    }
  }

  OneMask mask;
};

}  // namespace

cudaError_t Launch(const Mask& mask, const Runs& runs, void* out, cudaStream_t stream) {
  const auto launch = [&]<typename OneMask>(const OneMask& one) {
    return cuda::LaunchRagged(MaskSource<OneMask>{one}, runs, static_cast<uint8_t*>(out), stream);
  };
  return std::visit(launch, mask);
}

}  // namespace tensorand::frameworks::attention
