#include "kernels/streams/engines/sequence.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/backends/cpu/tile_writer.h"

namespace tensorand::frameworks {
namespace {

constexpr uint64_t kElementsBetweenChecks = 256 * kTile;

// The size of the tile that begins at `first`.
size_t TileAt(uint64_t first, uint64_t elements) {
  return elements - first > kLongestTile ? kTile : elements - first;
}

uint64_t Saturated(double amount) {
  return amount < 0x1p64 ? static_cast<uint64_t>(amount) : std::numeric_limits<uint64_t>::max();
}

class SequentialKernel final : public Kernel {
 public:
  SequentialKernel(const Recipe& recipe, SequenceOpener open)
      : recipe_(recipe),
        open_(open),
        elements_(ElementCount(recipe.tensor.shape)),
        element_size_(SizeOf(recipe.tensor.dtype)) {}

  int64_t grain() const override { return kSequential; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    absl::Status status = IsAscending(runs) ? FillAscending(runs, out, context.stop)
                                            : FillSorted(runs, out, context.stop);
    if (!status.ok()) sequence_.reset();  // It may have stopped in the middle of a tile.
    return status;
  }

 private:
  static bool IsAscending(const Runs& runs) {
    for (uint64_t run = 1; run < runs.count; ++run) {
      if (runs.Start(run) < runs.Start(run - 1) + runs.length) return false;
    }
    return true;
  }

  absl::Status FillAscending(const Runs& runs, std::byte* out, const StopToken& stop) {
    for (uint64_t run = 0; run < runs.count; ++run) {
      std::byte* target = out + run * runs.length * element_size_;
      TENSORAND_RETURN_IF_ERROR(Read(runs.Start(run), runs.length, target, stop));
    }
    return absl::OkStatus();
  }

  absl::Status FillSorted(const Runs& runs, std::byte* out, const StopToken& stop) {
    std::vector<std::pair<uint64_t, std::byte*>> places(runs.count);
    for (uint64_t run = 0; run < runs.count; ++run) {
      places[run] = {runs.Start(run), out + run * runs.length * element_size_};
    }
    std::ranges::sort(places);
    uint64_t reached = 0;
    const std::byte* reached_in_output = out;
    for (const auto& [start, target] : places) {
      // What a run shares with the one before it is copied, not made again.
      const uint64_t shared = reached > start ? reached - start : 0;
      const size_t shared_bytes = shared * element_size_;
      std::memcpy(target, reached_in_output - shared_bytes, shared_bytes);
      TENSORAND_RETURN_IF_ERROR(
          Read(start + shared, runs.length - shared, target + shared_bytes, stop));
      reached = start + runs.length;
      reached_in_output = target + runs.length * element_size_;
    }
    return absl::OkStatus();
  }

  absl::Status Read(uint64_t first, uint64_t count, std::byte* out, const StopToken& stop) {
    if (count > 0 && (sequence_ == nullptr || first < kept_from_)) {
      sequence_.reset();
      TENSORAND_ASSIGN_OR_RETURN(sequence_, open_(recipe_, stop));
      kept_from_ = made_ = 0;
    }
    TileWriter writer(out, count * element_size_);
    const uint64_t most = TileWriter::kMaxTileBytes / element_size_;
    while (count > 0) {
      uint64_t taken = std::min(count, most);
      if (first < made_) {
        taken = std::min(taken, made_ - first);
        std::memcpy(writer.tile(), &kept_[(first - kept_from_) * element_size_],
                    taken * element_size_);
      } else {
        TENSORAND_ASSIGN_OR_RETURN(taken, NextTile(first, taken, writer.tile(), stop));
      }
      writer.Commit(taken * element_size_);
      first += taken;
      count -= taken;
    }
    return absl::OkStatus();
  }

  // Passes over the next tile, keeps it, or writes it to `out`. Returns the elements written.
  absl::StatusOr<uint64_t> NextTile(uint64_t first, uint64_t count, std::byte* out,
                                    const StopToken& stop) {
    if (made_ % kElementsBetweenChecks == kTile) TENSORAND_RETURN_IF_ERROR(stop.Check());
    const size_t tile = TileAt(made_, elements_);
    const bool whole = first == made_ && count >= tile;
    const bool keep = !whole && first < made_ + tile;
    if (keep) kept_.resize(tile * element_size_);
    std::byte* elsewhere = keep ? kept_.data() : nullptr;
    TENSORAND_RETURN_IF_ERROR(sequence_->Next(tile, whole ? out : elsewhere, stop));
    kept_from_ = keep ? made_ : made_ + tile;
    made_ += tile;
    return whole ? tile : 0;
  }

  Recipe recipe_;
  SequenceOpener open_;
  uint64_t elements_;
  size_t element_size_;

  std::unique_ptr<Sequence> sequence_;
  uint64_t made_ = 0;            // elements that sequence_ is past
  std::vector<std::byte> kept_;  // the elements from kept_from_ up to made_
  uint64_t kept_from_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> MakeSequentialKernel(const Recipe& recipe, SequenceOpener open) {
  return std::make_unique<SequentialKernel>(recipe, open);
}

absl::StatusOr<Position> AdvanceInOrder(const State& state, const Recipe& recipe,
                                        SequenceOpener open, const StopToken& stop) {
  const int64_t elements = ElementCount(recipe.tensor.shape);
  if (recipe.op_seeded || elements == 0) return state.position;
  TENSORAND_ASSIGN_OR_RETURN(const std::unique_ptr<Sequence> sequence, open(recipe, stop));
  return sequence->RunToEnd(elements, stop);
}

Cost SequentialCost(const Recipe& recipe, double words_per_element, double scratch_bytes) {
  const auto elements = static_cast<double>(ElementCount(recipe.tensor.shape));
  const auto offset = static_cast<double>(recipe.start.position.offset);
  return {Saturated(offset + elements * words_per_element), Saturated(scratch_bytes)};
}

absl::Status ForEachTile(uint64_t elements, const StopToken& stop,
                         absl::FunctionRef<absl::Status(size_t)> visit) {
  for (uint64_t first = 0; first < elements; first += TileAt(first, elements)) {
    if (first % kElementsBetweenChecks == kTile) TENSORAND_RETURN_IF_ERROR(stop.Check());
    TENSORAND_RETURN_IF_ERROR(visit(TileAt(first, elements)));
  }
  return absl::OkStatus();
}

}  // namespace tensorand::frameworks
