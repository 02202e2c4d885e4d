#include "kernels/streams/attention/cpu_kernel.h"

#include <array>
#include <cstring>

#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks::attention {
namespace {

using Groups = std::array<uint32_t, GroupKernel::kTileGroups>;

// Gathers pieces, from any rows, until their strips fill the vector units.
template <typename OneMask>
class Batch {
 public:
  Batch(const OneMask& mask, Groups& groups) : mask_(mask), groups_(groups) {}

  void Add(const Piece& piece, uint32_t group, uint32_t place) {
    if (pieces_ == kMost) Flush();
    // A strip often ends one group and begins the next.
    if (pieces_ == 0 || piece.strip != wanted_[pieces_ - 1].piece.strip) {
      lows_[strips_] = piece.strip.low;
      highs_[strips_] = piece.strip.high;
      rows_[strips_++] = piece.strip.row;
    }
    wanted_[pieces_++] = {piece, strips_ - 1, group, place};
  }

  void Flush() {
    alignas(64) std::array<uint32_t, kMost> kept{};
    for (uint32_t lane = 0; lane < OneMask::kLanes; ++lane) {
      VectorLoop(strips_, [this, &kept, mask = mask_, lane](size_t i) {
        kept[i] |= mask.Kept({lows_[i], highs_[i], rows_[i]}, lane);
      });
    }
    for (size_t i = 0; i < pieces_; ++i) {
      const auto& [piece, strip, group, place] = wanted_[i];
      groups_[group] |= Placed(kept[strip], piece, place);
    }
    pieces_ = strips_ = 0;
  }

 private:
  static constexpr size_t kMost = 256;

  struct Wanted {
    Piece piece;
    uint32_t strip;
    uint32_t group;
    uint32_t place;
  };

  alignas(64) std::array<uint64_t, kMost> lows_;
  std::array<uint64_t, kMost> highs_;
  std::array<uint32_t, kMost> rows_;
  std::array<Wanted, kMost> wanted_;
  const OneMask& mask_;
  Groups& groups_;
  uint32_t pieces_ = 0;
  uint32_t strips_ = 0;
};

template <typename OneMask>
class MaskKernel final : public GroupKernel {
 public:
  explicit MaskKernel(const OneMask& mask) : GroupKernel({kMaskGroup, 1}), mask_(mask) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    Groups groups{};
    Batch batch(mask_, groups);
    for (uint32_t group = 0; group < count; ++group) {
      for (uint32_t place = 0; place < kMaskGroup;) {
        const Piece piece = mask_.PieceAt(numbers[group] * kMaskGroup + place);
        batch.Add(piece, group, place);
        place += piece.count;
      }
    }
    batch.Flush();
    VectorLoop(count, [&groups, out](size_t group) {
      TENSORAND_UNROLL
      for (uint32_t place = 0; place < kMaskGroup; place += 4) {
        const uint32_t bools = AsBools(groups[group] >> place);
        std::memcpy(out + group * kMaskGroup + place, &bools, sizeof bools);
      }
    });
  }

  OneMask mask_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const Mask& mask) {
  const auto make = []<typename OneMask>(const OneMask& one) -> std::unique_ptr<Kernel> {
    return std::make_unique<MaskKernel<OneMask>>(one);
  };
  return std::visit(make, mask);
}

}  // namespace tensorand::frameworks::attention
