#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kernels/dispatch/kernel.h"

namespace tensorand {

class TileWriter;

// A CPU kernel for a stream that computes any group of consecutive scalars from the group's number
// alone. It turns runs, however short or ragged, into full tiles of group numbers, so that narrow
// selections keep the vector units as busy as dense ones.
class GroupKernel : public Kernel {
 public:
  static constexpr size_t kTileGroups = 128;
  static constexpr size_t kMaxGroupBytes = 64;

  struct Format {
    uint64_t group_size;   // scalars in a group; a power of two
    uint64_t scalar_size;  // in bytes
    uint64_t parts = 1;    // scalars in an element
  };

  explicit GroupKernel(Format format) : format_(format) {}

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) final;

 protected:
  // Writes `count` groups, at most kTileGroups. `numbers` can be read up to kTileGroups.
  virtual void Compute(const uint64_t* numbers, size_t count, std::byte* out) const = 0;

  // A kernel may have a quicker way for the bulk of a long run. This writes some of the `count`
  // groups from `first` on, whose numbers agree in their top 32 bits, and returns how many. If
  // `streamed`, `out` begins a cache line, and whole lines should be written past the cache.
  virtual uint64_t WriteBulk(uint64_t /*first*/, uint64_t /*count*/, std::byte* /*out*/,
                             bool /*streamed*/) const {
    return 0;
  }

 private:
  void FillLongRun(uint64_t start, uint64_t length, TileWriter& writer) const;
  uint64_t FillTile(uint64_t start, uint64_t length, TileWriter& writer) const;
  void FillShortRuns(const Runs& runs, TileWriter& writer) const;

  Format format_;
};

}  // namespace tensorand
