#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/dispatch/device.h"

namespace tensorand {

// One call of a kernel may take some milliseconds with no check of its own, however little it
// fills.
inline constexpr uint64_t kFillsBetweenChecks = 16;

// In a column-major or channels-last box, no two neighbours in memory share a block of random bits.
// This makes tiles of the box in row-major order instead, and transposes them.
//
// A column is a stretch of the output over which the last logical dimension stands still.
class TransposedFill {
 public:
  // Empty if the job is not of that kind, or has too few whole columns.
  static std::optional<TransposedFill> For(const FillJob& job);

  // How many of the job's elements come before its whole columns, and how many are in them.
  int64_t skipped() const { return skipped_; }
  int64_t count() const { return static_cast<int64_t>(columns_.count * rows_.count); }

  // The pieces may be filled at the same time. `out` is the job's.
  int64_t pieces() const;
  absl::Status FillPiece(int64_t piece, std::byte* out, const StopToken& stop) const;

 private:
  explicit TransposedFill(const FillJob& job) : job_(job) {}

  const FillJob& job_;
  Runs rows_;     // from a column's start to each of its elements
  Runs columns_;  // where the whole columns start
  int64_t skipped_ = 0;
  uint64_t piece_rows_ = 0;
  uint64_t piece_columns_ = 0;
};

}  // namespace tensorand
