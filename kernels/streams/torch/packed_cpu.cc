#include "kernels/streams/torch/packed_cpu.h"

#include <array>
#include <cstring>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks {
namespace {

constexpr size_t kPadded = GroupKernel::kTileGroups + kPhiloxPadding;
using TileWords = std::array<uint32_t, 8 * kPadded>;

// Copies kCount words from each block to a place every kStride.
template <size_t kCount, size_t kStride>
void Spread(const PhiloxBlock* blocks, size_t count, uint32_t* out) {
  for (size_t i = 0; i < count; ++i) std::memcpy(out + i * kStride, &blocks[i], 4 * kCount);
}

// One word for each element of the packs.
void ReadWords(const PackedGrid& grid, const uint64_t* packs, size_t count, TileWords& words) {
  alignas(64) std::array<uint64_t, kPadded> counters;
  alignas(64) std::array<uint64_t, kPadded> threads{};
  VectorLoop(count, [&counters, &threads, grid, packs](size_t i) {
    const PackedGrid::Place place = grid.PlaceOf(packs[i]);
    counters[i] = place.counter;
    threads[i] = place.thread;
  });
  const auto read = [&](uint64_t later, void* out) {
    for (size_t first = 0, end = 0; first < count; first = end) {
      while (end < count && counters[end] == counters[first]) ++end;
      PhiloxBlocks(grid.key(), counters[first] + later, &threads[first], end - first,
                   static_cast<PhiloxBlock*>(out) + first);
    }
  };
  alignas(64) std::array<PhiloxBlock, kPadded> blocks;
  if (grid.pack_size() == 4) {
    read(0, words.data());
    if (grid.slide() == 0) return;
    read(1, blocks.data());
    for (size_t i = 0; i < count; ++i) {
      std::array<uint32_t, 8> both;
      std::memcpy(both.data(), &words[4 * i], sizeof(PhiloxBlock));
      std::memcpy(&both[4], &blocks[i], sizeof(PhiloxBlock));
      std::memcpy(&words[4 * i], &both[grid.slide()], sizeof(PhiloxBlock));
    }
    return;
  }
  read(0, blocks.data());
  if (grid.pack_size() == 1) return Spread<1, 1>(blocks.data(), count, words.data());
  if (grid.pack_size() == 2) return Spread<2, 2>(blocks.data(), count, words.data());
  Spread<4, 8>(blocks.data(), count, words.data());
  read(1, blocks.data());
  Spread<4, 8>(blocks.data(), count, &words[4]);
}

template <typename S>
class PackedKernel final : public GroupKernel {
  using Value = typename S::Value;

 public:
  PackedKernel(const PackedGrid& grid, const S& sampler)
      : GroupKernel({grid.pack_size(), sizeof(Value)}), grid_(grid), sampler_(sampler) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) TileWords words;
    ReadWords(grid_, numbers, count, words);
    VectorLoop(count * grid_.pack_size(),
               [&words, values = reinterpret_cast<Value*>(out), sampler = sampler_](size_t i) {
                 sampler(&words[i], values + i);
               });
  }

  PackedGrid grid_;
  S sampler_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const PackedDraw& draw) {
  const auto make = [&]<typename S>(const S& sampler) -> std::unique_ptr<Kernel> {
    return std::make_unique<PackedKernel<S>>(draw.grid, sampler);
  };
  return std::visit(make, draw.sampler);
}

}  // namespace tensorand::frameworks
