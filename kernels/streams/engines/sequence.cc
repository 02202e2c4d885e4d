#include "kernels/streams/engines/sequence.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/backends/cpu/tile_writer.h"
#include "kernels/base/mutex.h"
#include "kernels/base/pacer.h"

namespace tensorand::frameworks {
namespace {

constexpr uint64_t kElementsBetweenChecks = Pacer::kUsualSteps;

// The size of the tile that begins at `first`.
size_t TileAt(uint64_t first, uint64_t elements) {
  return elements - first > kLongestTile ? kTile : elements - first;
}

uint64_t Saturated(double amount) {
  return amount < 0x1p64 ? static_cast<uint64_t>(amount) : std::numeric_limits<uint64_t>::max();
}

// A jump takes about as long as stepping through this many words.
constexpr uint64_t kSeekWords = uint64_t{1} << 23;

// Where the tile that has the element `place` begins.
uint64_t TileOf(uint64_t place, uint64_t elements) {
  return std::min(place / kTile, std::max<uint64_t>(elements / kTile, 1) - 1) * kTile;
}

// One thread's place in a tensor.
class Reader {
 public:
  Reader(const Recipe& recipe, const SequenceOpener& open, bool seeks)
      : recipe_(recipe),
        open_(open),
        seeks_(seeks),
        elements_(ElementCount(recipe.tensor.shape)),
        element_size_(SizeOf(recipe.tensor.dtype)) {}

  // It wraps round, and so is greatest, for an element that has been left behind.
  uint64_t DistanceTo(uint64_t element) const { return element - kept_from_; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) {
    Work work{context.stop};
    absl::Status status =
        IsAscending(runs) ? FillAscending(runs, out, work) : FillSorted(runs, out, work);
    if (!status.ok()) sequence_.reset();  // It may have stopped in the middle of a tile.
    return status;
  }

 private:
  // Its steps are elements, whether they are made, copied or passed over.
  struct Work {
    const StopToken& stop;
    Pacer pacer{stop};
  };

  // These streams have only row-major layout, in which a box ascends.
  static bool IsAscending(const Runs& runs) {
    for (uint64_t run = 1; runs.listed != nullptr && run < runs.count; ++run) {
      if (runs.Start(run) < runs.Start(run - 1) + runs.length) return false;
    }
    return true;
  }

  absl::Status FillAscending(const Runs& runs, std::byte* out, Work& work) {
    for (uint64_t run = 0; run < runs.count; ++run) {
      std::byte* target = out + run * runs.length * element_size_;
      TENSORAND_RETURN_IF_ERROR(Read(runs.Start(run), runs.length, target, work));
    }
    return absl::OkStatus();
  }

  absl::Status FillSorted(const Runs& runs, std::byte* out, Work& work) {
    std::vector<std::pair<uint64_t, std::byte*>> places;
    places.reserve(runs.count);
    TENSORAND_RETURN_IF_ERROR(PacedLoop(runs.count, work.stop, [&](uint64_t run) {
      places.emplace_back(runs.Start(run), out + run * runs.length * element_size_);
    }));
    TENSORAND_RETURN_IF_ERROR(PacedSort(std::span(places), work.stop));
    uint64_t reached = 0;
    const std::byte* reached_in_output = out;
    for (const auto& [start, target] : places) {
      // What a run shares with the one before it is copied, not made again.
      const uint64_t shared = reached > start ? reached - start : 0;
      const size_t shared_bytes = shared * element_size_;
      constexpr size_t kLongestCopy = size_t{16} << 20;
      for (size_t done = 0; done < shared_bytes; done += kLongestCopy) {
        const size_t bytes = std::min(kLongestCopy, shared_bytes - done);
        std::memcpy(target + done, reached_in_output - shared_bytes + done, bytes);
        TENSORAND_RETURN_IF_ERROR(work.pacer.Step(bytes / element_size_));
      }
      TENSORAND_RETURN_IF_ERROR(
          Read(start + shared, runs.length - shared, target + shared_bytes, work));
      reached = start + runs.length;
      reached_in_output = target + runs.length * element_size_;
    }
    return absl::OkStatus();
  }

  absl::Status Read(uint64_t first, uint64_t count, std::byte* out, Work& work) {
    if (count > 0 && (sequence_ == nullptr || first < kept_from_)) {
      sequence_.reset();
      TENSORAND_ASSIGN_OR_RETURN(sequence_, open_(recipe_));
      kept_from_ = made_ = 0;
    }
    if (const uint64_t tile = TileOf(first, elements_); seeks_ && count > 0 && tile > made_) {
      TENSORAND_RETURN_IF_ERROR(work.pacer.Step(tile - made_));
      sequence_->Jump(tile - made_);
      kept_from_ = made_ = tile;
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
        TENSORAND_RETURN_IF_ERROR(work.pacer.Step(kTile));
        TENSORAND_ASSIGN_OR_RETURN(taken, NextTile(first, taken, writer.tile(), work.stop));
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

  const Recipe& recipe_;
  const SequenceOpener& open_;
  bool seeks_;
  uint64_t elements_;
  size_t element_size_;

  std::unique_ptr<Sequence> sequence_;
  uint64_t made_ = 0;            // elements that sequence_ is past
  std::vector<std::byte> kept_;  // the elements from kept_from_ up to made_
  uint64_t kept_from_ = 0;
};

class SequentialKernel final : public Kernel {
 public:
  SequentialKernel(Recipe recipe, SequenceOpener open, bool seeks)
      : recipe_(std::move(recipe)), open_(std::move(open)), seeks_(seeks) {}

  int64_t grain() const override { return seeks_ ? int64_t{1} << 18 : kSequential; }
  bool starts_slowly() const override { return true; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    std::unique_ptr<Reader> reader = TakeNearest(runs.Start(0));
    absl::Status status = reader->Fill(runs, out, context);
    const MutexLock lock(mutex_);
    idle_.push_back(std::move(reader));
    return status;
  }

 private:
  std::unique_ptr<Reader> TakeNearest(uint64_t element) {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Reader>(recipe_, open_, seeks_);
    const auto nearest = std::ranges::min_element(
        idle_, {}, [&](const auto& reader) { return reader->DistanceTo(element); });
    std::unique_ptr<Reader> reader = std::move(*nearest);
    idle_.erase(nearest);
    return reader;
  }

  const Recipe recipe_;
  const SequenceOpener open_;
  const bool seeks_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Reader>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Kernel> MakeSequentialKernel(const Recipe& recipe, SequenceOpener open,
                                             const Cost& cost) {
  return std::make_unique<SequentialKernel>(recipe, std::move(open), cost.seek_words != 0);
}

absl::StatusOr<Position> AdvanceInOrder(const Recipe& recipe, const SequenceOpener& open,
                                        const Cost& cost, std::byte* out, const StopToken& stop) {
  const uint64_t elements = ElementCount(recipe.tensor.shape);
  if (elements == 0) return recipe.start.position;
  if (out != nullptr) {
    TENSORAND_ASSIGN_OR_RETURN(const std::unique_ptr<Sequence> written, open(recipe));
    TENSORAND_RETURN_IF_ERROR(ForEachTile(elements, stop, [&](size_t count) {
      std::byte* tile = std::exchange(out, out + count * SizeOf(recipe.tensor.dtype));
      return written->Next(count, tile, stop);
    }));
    if (std::optional<Position> end = written->Reached()) return *std::move(end);
  }
  TENSORAND_ASSIGN_OR_RETURN(const std::unique_ptr<Sequence> sequence, open(recipe));
  const uint64_t jumped = cost.seek_words != 0 ? TileOf(elements - 1, elements) : 0;
  if (jumped > 0) sequence->Jump(jumped);
  return sequence->RunToEnd(elements - jumped, stop);
}

Cost SequentialCost(const Recipe& recipe, double words_per_element, double scratch_bytes) {
  const auto elements = static_cast<double>(ElementCount(recipe.tensor.shape));
  const auto offset = static_cast<double>(std::min(recipe.start.position.offset, kSeekWords));
  return {Saturated(offset + elements * words_per_element), Saturated(scratch_bytes)};
}

Cost SeekingCost(const Recipe& recipe, double words_per_element) {
  Cost cost = SequentialCost(recipe, words_per_element);
  cost.seek_words = kSeekWords;
  return cost;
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
