#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/packed_launch.h"

namespace tensorand::frameworks {
namespace {

// Its groups are of 4 whatever the packs are, so that one kernel serves them all.
template <typename S>
struct PackedSource {
  using Value = typename S::Value;
  static constexpr int kGroup = 4;

  PackedGrid grid;
  S sampler;

  __device__ void operator()(uint64_t group, Value* out) const {
    const uint64_t size = grid.pack_size();
    const uint64_t packs = size < 4 ? 4 >> (size - 1) : 1;
    const uint64_t first = size == 8 ? group / 2 : group * packs;
    PhiloxBlock words{};
#pragma unroll 1
    for (uint64_t i = 0; i < packs; ++i) {
      const auto [counter, thread] = grid.PlaceOf(first + i);
      const PhiloxBlock block = Philox(grid.key(), counter + (size == 8 ? group % 2 : 0), thread);
      words = size == 1   ? PhiloxBlock{words[1], words[2], words[3], block[0]}
              : size == 2 ? PhiloxBlock{words[2], words[3], block[0], block[1]}
                          : block;
    }
    if (grid.slide() > 0) {
      const auto [counter, thread] = grid.PlaceOf(group);
      PhiloxBlock following = Philox(grid.key(), counter + 1, thread);
      for (uint64_t i = 0; i < grid.slide(); ++i) {
        words = {words[1], words[2], words[3], following[0]};
        following = {following[1], following[2], following[3], 0};
      }
    }
#pragma unroll
    for (int i = 0; i < kGroup; ++i) sampler(&words[i], out + i);
  }
};

// The masks of dropout as programs usually have them, sixteen to a store.
template <int kPack>
struct MaskSource {
  using Value = uint8_t;
  static constexpr int kGroup = 16;

  PackedGrid grid;
  GridBernoulli<uint8_t> sampler;

  __device__ __forceinline__ void operator()(uint64_t group, Value* out) const {
#pragma unroll
    for (int pack = 0; pack < kGroup / kPack; ++pack) {
      const auto [counter, thread] = grid.PlaceOf(group * (kGroup / kPack) + pack);
#pragma unroll
      for (int part = 0; part < kPack / 4; ++part) {
        const PhiloxBlock words = Philox(grid.key(), counter + part, thread);
#pragma unroll
        for (int i = 0; i < 4; ++i) sampler(&words[i], out + pack * kPack + 4 * part + i);
      }
    }
  }
};

}  // namespace

cudaError_t Launch(const PackedDraw& draw, const Runs& runs, void* out, cudaStream_t stream) {
  const auto* mask = std::get_if<GridBernoulli<uint8_t>>(&draw.sampler);
  if (mask != nullptr && runs.count == 1 && draw.grid.pack_size() >= 4 && draw.grid.slide() == 0) {
    return draw.grid.pack_size() == 4
               ? cuda::LaunchFill(MaskSource<4>{draw.grid, *mask}, runs, out, stream)
               : cuda::LaunchFill(MaskSource<8>{draw.grid, *mask}, runs, out, stream);
  }
  const auto launch = [&]<typename S>(const S& sampler) {
    return cuda::LaunchRagged(PackedSource<S>{draw.grid, sampler}, runs,
                              static_cast<typename S::Value*>(out), stream);
  };
  return std::visit(launch, draw.sampler);
}

}  // namespace tensorand::frameworks
