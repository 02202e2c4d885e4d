// Which Philox bits the fused attention kernels take for dropout. Each kernel cuts the rows of its
// mask into strips of consecutive keys, and kLanes consecutive counters give a strip all its bits.
//
// Below, i counts the queries of a head, and j the keys.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/math/divisor.h"
#include "kernels/math/philox.h"
#include "kernels/streams/engines/grid_samplers.h"

namespace tensorand::frameworks::attention {

// Plain data, like the masks, so that it can be an argument of a GPU kernel.
struct MaskFrame {
  MaskFrame(uint64_t seed, uint64_t offset, uint64_t queries, uint64_t keys)
      : key(seed),
        offset(offset),
        queries(queries),
        keys(keys),
        by_head(queries * keys),
        by_row(keys) {}

  struct Place {
    uint64_t head;
    uint64_t i;
    uint64_t j;
  };

  TENSORAND_INLINE Place PlaceOf(uint64_t position) const {
    const uint64_t head = by_head.Divide(position);
    const uint64_t row = by_row.Divide(position);
    return {head, row - head * queries, position - row * keys};
  }

  PhiloxKey key;
  uint64_t offset;
  uint64_t queries;
  uint64_t keys;
  Divisor by_head;
  Divisor by_row;
};

struct Strip {
  uint64_t low;  // of the first lane's counter
  uint64_t high;
  uint32_t row;  // among those that share its counters

  bool operator==(const Strip&) const = default;
};

// The elements from some position to the end of its strip or its row.
struct Piece {
  Strip strip;
  uint32_t first;
  uint32_t count;
};

TENSORAND_INLINE Piece PieceOf(const Strip& strip, uint64_t width, uint64_t column, uint64_t left) {
  const uint64_t first = column % width;
  return {strip, static_cast<uint32_t>(first), static_cast<uint32_t>(Min(width - first, left))};
}

// A warp has a tile of 16 queries by 32 keys, with a byte for each weight.
struct FlashMask {
  static constexpr uint32_t kLanes = 4;

  TENSORAND_INLINE Piece PieceAt(uint64_t position) const {
    const auto [head, i, j] = frame.PlaceOf(position);
    const Strip strip{frame.offset + 32 * head + 4 * (i % 8), i / 16 + (j / 32 << 32),
                      static_cast<uint32_t>(i / 8 % 2)};
    return PieceOf(strip, 32, j, frame.keys - j);
  }

  // The lane's share of the strip: a bit for each key, set if it is kept.
  TENSORAND_INLINE uint32_t Kept(const Strip& strip, uint32_t lane) const {
    const PhiloxBlock block = Philox<7>(frame.key, strip.low + lane, strip.high);
    uint32_t kept = 0;
    TENSORAND_UNROLL
    for (uint32_t byte = 0; byte < 8; ++byte) {
      const uint32_t value = (block[byte / 2] >> (16 * strip.row + 8 * (byte % 2))) & 0xFFU;
      kept |= (value <= greatest_kept ? 1U : 0U) << (8 * (byte / 2) + byte % 2);
    }
    return kept << (2 * lane);
  }

  MaskFrame frame;
  uint32_t greatest_kept;
};

// A word for each weight, in row-major order.
struct EfficientMask {
  static constexpr uint32_t kLanes = 8;

  TENSORAND_INLINE Piece PieceAt(uint64_t position) const {
    const uint64_t weights = frame.queries * frame.keys;
    const uint64_t start = frame.by_head.Divide(position) * weights;
    const uint64_t word = (start & start_bits) + (position - start);
    return PieceOf({frame.offset / 4 + word / 32 * kLanes, 0, 0}, 32, word,
                   start + weights - position);
  }

  TENSORAND_INLINE uint32_t Kept(const Strip& strip, uint32_t lane) const {
    const PhiloxBlock block = Philox(frame.key, strip.low + lane, 0);
    uint32_t kept = 0;
    TENSORAND_UNROLL
    for (uint32_t word = 0; word < 4; ++word) {
      kept |= (GridFraction<float>(&block[word]) > p ? 1U : 0U) << word;
    }
    return kept << (4 * lane);
  }

  MaskFrame frame;
  float p;
  uint64_t start_bits;  // of a head's first word that the kernel keeps
};

// A tile has 16 queries by 16 keys, with 16 bits for each weight. cuDNN leaves out two bits of the
// query, so that rows i, i + 2, i + 4 and i + 6 have one mask.
struct CudnnMask {
  static constexpr uint32_t kLanes = 8;

  TENSORAND_INLINE Piece PieceAt(uint64_t position) const {
    const auto [head, i, j] = frame.PlaceOf(position);
    const Strip strip{frame.offset / 4 + 8 * head, i / 16 + (frame.queries + 15) / 16 * (j / 16),
                      static_cast<uint32_t>(i % 2 + 2 * (i / 8 % 2))};
    return PieceOf(strip, 16, j, frame.keys - j);
  }

  TENSORAND_INLINE uint32_t Kept(const Strip& strip, uint32_t lane) const {
    const PhiloxBlock block = Philox<7>(frame.key, strip.low + lane, strip.high);
    uint32_t kept = 0;
    TENSORAND_UNROLL
    for (uint32_t half = 0; half < 2; ++half) {
      const uint32_t word = strip.row < 2 ? block[half] : block[2 + half];
      const uint32_t value = (word >> (16 * (strip.row % 2))) & 0xFFFFU;
      kept |= (value <= greatest_kept ? 1U : 0U) << (8 * half);
    }
    return kept << lane;
  }

  MaskFrame frame;
  uint32_t greatest_kept;
};

using Mask = std::variant<FlashMask, EfficientMask, CudnnMask>;

// Kernels make this many consecutive elements at a time, as the bits of a word.
inline constexpr uint32_t kMaskGroup = 32;

// The piece's bits of a strip's, moved to their place in a group.
TENSORAND_INLINE uint32_t Placed(uint32_t kept, const Piece& piece, uint32_t place) {
  return ((kept >> piece.first) & (~0U >> (kMaskGroup - piece.count))) << place;
}

// Four bools from the lowest four bits.
TENSORAND_INLINE uint32_t AsBools(uint32_t bits) {
  return ((bits & 0xFU) * 0x204081U) & 0x1010101U;
}

}  // namespace tensorand::frameworks::attention
