#pragma once

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/base/stop_token.h"
#include "kernels/selection/operand_map.h"
#include "kernels/selection/runs.h"

namespace tensorand::native {

// Some scalars of a tensor, with their parameters.
struct ElementTile {
  static constexpr size_t kSize = 512;
  // Loops run to a multiple of this, so that none ends one element at a time.
  static constexpr size_t kPadding = 16;

  size_t padded() const { return (count + kPadding - 1) / kPadding * kPadding; }

  size_t count = 0;
  bool consecutive = true;
  alignas(64) std::array<uint64_t, kSize> positions;
  alignas(64) std::array<std::array<uint64_t, kSize>, kMaxArguments> arguments;
};

// What a tile's arguments are filled from.
struct TileSource {
  const ArgumentMaps& maps;
  size_t arguments;
  uint64_t parts = 1;   // scalars in an element
  bool places = false;  // an operand gives its numbers' places, and not the numbers
};

// Visits the scalars of `runs` in order, unless it is stopped. A tile's padding repeats its first
// scalar.
absl::Status ForEachTile(const Runs& runs, const TileSource& source, const StopToken& stop,
                         absl::FunctionRef<void(const ElementTile&)> visit);

// Writes a tile's values as the dtype.
void Store(const float* values, size_t count, const OutputType& type, std::byte* out);
void Store(const double* values, size_t count, const OutputType& type, std::byte* out);
void Store(const int64_t* values, size_t count, const OutputType& type, std::byte* out);

// Writes the words of one attempt of each scalar, `bytes` of them, to `out`. That has room for the
// padding, and for 256 bytes more. Returns where the first scalar's begin.
const std::byte* ReadWords(const DrawBits& bits, uint64_t attempt, const ElementTile& tile,
                           size_t bytes, bool pairs, std::byte* out);

}  // namespace tensorand::native
