#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/selection/runs.h"

namespace tensorand {

// Gives Runs::Start of each run in turn, without its divisions. `runs` must outlive it.
class RunStarts {
 public:
  explicit RunStarts(const Runs& runs) : runs_(runs), start_(runs.Start(0)) {
    uint64_t rest = runs.first;
    for (int dimension = 0; dimension < runs.rank; ++dimension) {
      index_[dimension] = rest % runs.extents[dimension];
      rest /= runs.extents[dimension];
    }
  }

  // Fills `starts` with those of the next runs.
  void Take(std::span<uint64_t> starts) {
    const uint64_t scale = runs_.scale;
    if (runs_.listed != nullptr) {
      const uint64_t base = runs_.base;
      const int64_t* listed = runs_.listed + taken_;
      for (uint64_t& start : starts) start = scale * (base + *listed++);
      taken_ += starts.size();
    } else if (runs_.rank == 0) {
      std::ranges::fill(starts, start_);
    } else {
      const uint64_t step = scale * runs_.strides[0];
      const uint64_t extent = runs_.extents[0];
      uint64_t next = start_;
      uint64_t index = index_[0];
      for (uint64_t& start : starts) {
        start = next;
        next += step;
        if (++index < extent) continue;
        index = 0;
        next += Carry() - step * extent;
      }
      start_ = next;
      index_[0] = index;
    }
  }

 private:
  // Moves the outer dimensions on, and returns how far that moves the start, modulo 2^64.
  uint64_t Carry() {
    uint64_t moved = 0;
    for (int dimension = 1; dimension < runs_.rank; ++dimension) {
      moved += runs_.strides[dimension];
      if (++index_[dimension] < runs_.extents[dimension]) break;
      index_[dimension] = 0;
      moved -= runs_.strides[dimension] * runs_.extents[dimension];
    }
    return runs_.scale * moved;
  }

  const Runs& runs_;
  uint64_t start_;
  size_t taken_ = 0;
  std::array<uint64_t, kMaxRank> index_{};
};

}  // namespace tensorand
