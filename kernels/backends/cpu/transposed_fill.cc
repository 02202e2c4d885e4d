#include "kernels/backends/cpu/transposed_fill.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "hwy/aligned_allocator.h"
#include "kernels/backends/cpu/tile_writer.h"
#include "kernels/backends/cpu/transpose.h"
#include "kernels/base/pacer.h"

namespace tensorand {
namespace {

constexpr uint64_t kTileBytes = 128 << 10;
// Memory takes four neighbouring cache lines faster than four far apart. A higher tile would have
// shorter runs, which are made more slowly.
constexpr uint64_t kTileColumnBytes = 256;
constexpr uint64_t kPieceElements = 1 << 19;
constexpr uint64_t kPieceRows = 1024;
constexpr uint64_t kLeastColumns = 4;

uint64_t PartsOf(uint64_t whole, uint64_t part) { return (whole + part - 1) / part; }

}  // namespace

std::optional<TransposedFill> TransposedFill::For(const FillJob& job) {
  if (job.region.layout() == Layout::kRowMajor || job.region.listed_bytes() > 0) return {};
  Runs all;
  job.region
      .ForEachRuns(job.first, job.count,
                   [&](const Runs& runs, int64_t /*before*/) {
                     all = runs;
                     return absl::OkStatus();
                   })
      .IgnoreError();
  const auto last = static_cast<int>(std::ranges::find(all.strides, 1) - all.strides.begin());
  if (all.length != 1 || last >= all.rank || std::cmp_not_equal(all.count, job.count)) return {};

  TransposedFill fill(job);
  fill.rows_ = {.rank = last, .extents = all.extents, .strides = all.strides};
  for (int i = 0; i < last; ++i) fill.rows_.count *= all.extents[i];
  const uint64_t height = fill.rows_.count;
  Runs& columns = fill.columns_ = {.base = all.base, .first = PartsOf(all.first, height)};
  for (int i = last; i < all.rank; ++i) {
    if (columns.rank == 1 && all.strides[i] == columns.extents[0]) {
      columns.extents[0] *= all.extents[i];
    } else {
      columns.extents[columns.rank] = all.extents[i];
      columns.strides[columns.rank++] = all.strides[i];
    }
  }
  const uint64_t end = (all.first + all.count) / height;
  if (end < columns.first + kLeastColumns) return {};
  columns.count = end - columns.first;
  fill.skipped_ = static_cast<int64_t>(columns.first * height - all.first);
  fill.piece_rows_ = std::min(height, kPieceRows);
  fill.piece_columns_ = kPieceElements / std::bit_ceil(fill.piece_rows_);
  return fill;
}

int64_t TransposedFill::pieces() const {
  return static_cast<int64_t>(PartsOf(rows_.count, piece_rows_) *
                              PartsOf(columns_.count, piece_columns_));
}

absl::Status TransposedFill::FillPiece(int64_t piece, std::byte* out, const StopToken& stop) const {
  const uint64_t size = job_.element_size;
  const uint64_t height = rows_.count;
  const uint64_t first_row = piece % PartsOf(height, piece_rows_) * piece_rows_;
  const uint64_t end_row = std::min(first_row + piece_rows_, height);
  uint64_t column = piece / PartsOf(height, piece_rows_) * piece_columns_;
  const uint64_t end_column = std::min(column + piece_columns_, columns_.count);
  const uint64_t tile_rows = kTileColumnBytes / size;
  const uint64_t widest = kTileBytes / size / std::min(tile_rows, std::bit_ceil(height));
  const bool past_cache = job_.count * size >= 4 * TileWriter::kLeastStreamedBytes;

  const auto scratch = hwy::AllocateAligned<std::byte>(kTileBytes);
  if (!scratch) return absl::ResourceExhaustedError("cannot allocate a tile");
  Pacer pacer(stop, kFillsBetweenChecks);
  for (Runs tile = rows_; column < end_column; column += tile.length) {
    const uint64_t in_line = columns_.extents[0] - (columns_.first + column) % columns_.extents[0];
    tile.length = std::min({widest, end_column - column, in_line});
    tile.base = columns_.Start(column);
    for (tile.first = first_row; tile.first < end_row; tile.first += tile.count) {
      tile.count = std::min(tile_rows, end_row - tile.first);
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      TENSORAND_RETURN_IF_ERROR(job_.kernel.Fill(tile, scratch.get(), {stop}));
      if (job_.diagonal) job_.diagonal->WriteAll(tile, scratch.get());
      Transpose({size, tile.count, tile.length, height, past_cache}, scratch.get(),
                out + (skipped_ + column * height + tile.first) * size);
    }
  }
  FinishTransposing();
  return absl::OkStatus();
}

}  // namespace tensorand
