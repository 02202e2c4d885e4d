// NumPy's bounded integers, for either of its engines.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kernels/streams/numpy/standard.h"
#include "kernels/streams/numpy/tile.h"

namespace tensorand::frameworks {

// Hands out a 32-bit word in pieces of kBits, from the bottom. NumPy drops what a call leaves.
template <int kBits>
class Pieces {
 public:
  template <typename Engine>
  uint64_t Next(Engine& engine) {
    if constexpr (kBits >= 32) {
      return kBits == 64 ? engine.Next() : engine.NextHalf();
    } else {
      word_ = taken_++ % (32 / kBits) == 0 ? engine.NextHalf() : word_ >> kBits;
      return word_ % (1U << kBits);
    }
  }

 private:
  uint32_t word_ = 0;
  uint32_t taken_ = 0;
};

// From 0 to `greatest`. RandomState and every shuffle take the bits that it needs, and draw again
// if they are above it.
template <int kBits, typename Engine>
TENSORAND_INLINE uint64_t Masked(uint64_t greatest, Pieces<kBits>& pieces, Engine& engine) {
  const uint64_t mask = UINT64_MAX >> std::countl_zero(greatest | 1U);
  while (true) {
    if (const uint64_t value = pieces.Next(engine) & mask; value <= greatest) return value;
  }
}

// Generator's way is Lemire's product. False if the piece must be drawn again.
template <int kBits>
TENSORAND_INLINE bool Scale(uint64_t piece, uint64_t greatest, uint64_t& value) {
  constexpr uint64_t kLast = UINT64_MAX >> (64 - kBits);
  using Product = std::conditional_t<kBits == 64, __uint128_t, uint64_t>;
  const Product product = piece * Product{greatest + 1};
  const auto rest = static_cast<uint64_t>(product & kLast);
  value = static_cast<uint64_t>(product >> kBits);
  if (rest > greatest) [[likely]] {
    return true;
  }
  return rest >= (kLast - greatest) % (greatest + 1);
}

// The engine's own way. A `greatest` of 0 takes no bits.
template <int kBits, typename Engine>
TENSORAND_INLINE uint64_t Bounded(uint64_t greatest, Pieces<kBits>& pieces, Engine& engine) {
  if (greatest == 0) return 0;
  if constexpr (kIsLegacy<Engine>) return Masked(greatest, pieces, engine);
  if (greatest == UINT64_MAX >> (64 - kBits)) return pieces.Next(engine);
  for (uint64_t value = 0;;) {
    if (Scale<kBits>(pieces.Next(engine), greatest, value)) return value;
  }
}

// The same in a 64-bit dtype, which takes only 32 bits where they are enough.
template <typename Engine>
TENSORAND_INLINE uint64_t Bounded(uint64_t greatest, Engine& engine) {
  Pieces<32> halves;
  Pieces<64> words;
  return greatest <= UINT32_MAX ? Bounded(greatest, halves, engine)
                                : Bounded(greatest, words, engine);
}

// Fills up to a tile with draws from 0 to greatest(i), which has from 1 to 32 bits. It takes the
// words in bulk, but never more than it needs if none is rejected.
template <bool kMasked, typename Engine, typename Greatest>
void FillUpTo(Engine& engine, std::span<uint32_t> out, const Greatest& greatest) {
  alignas(64) TileOf<uint32_t> words;
  for (size_t kept = 0; kept < out.size();) {
    const size_t tried = out.size() - kept;
    engine.FillHalves(words.data(), tried);
    for (const uint32_t word : std::span(words).first(tried)) {
      const uint32_t most = greatest(kept);
      if constexpr (kMasked) {
        out[kept] = word & (UINT32_MAX >> std::countl_zero(most | 1U));
        kept += static_cast<size_t>(out[kept] <= most);
      } else if (uint64_t value = 0; Scale<32>(word, most, value)) {
        out[kept++] = value;
      }
    }
  }
}

// Writes the tile's integers, given step(greatest), which draws from 0 to that.
template <typename Step>
void WriteIntegers(const Tile& tile, const Step& step) {
  tile.Write([&](size_t i) {
    const auto low = static_cast<uint64_t>(tile.integer(0, i));
    return static_cast<int64_t>(low + step(tile.integer(1, i) - low));
  });
}

class IntegerSampler {
 public:
  template <typename Engine>
  void operator()(Engine& engine, const Tile& tile) {
    const auto from = [&](auto& pieces) {
      WriteIntegers(tile, [&](uint64_t greatest) { return Bounded(greatest, pieces, engine); });
    };
    if (tile.dtype() == DType::kBool) return from(bits_);
    if (SizeOf(tile.dtype()) == 1) return from(bytes_);
    if (SizeOf(tile.dtype()) == 2) return from(shorts_);
    if (WriteInBulk(engine, tile)) return;
    WriteIntegers(tile, [&](uint64_t greatest) { return Bounded(greatest, engine); });
  }

 private:
  // False, with nothing done, if some element takes no bits, or more than 32.
  template <typename Engine>
  static bool WriteInBulk(Engine& engine, const Tile& tile) {
    TileOf<uint32_t> widths;
    uint64_t bits = 0;
    uint32_t differences = 0;
    const auto width_of = [&](size_t i) {
      return static_cast<uint64_t>(tile.integer(1, i)) - tile.integer(0, i);
    };
    const uint32_t first = width_of(0);
    for (size_t i = 0; i < tile.size(); ++i) {
      const uint64_t width = width_of(i);
      bits |= width | (width - 1);
      widths[i] = width;
      differences |= widths[i] ^ first;
    }
    if (bits > UINT32_MAX) return false;
    TileOf<uint32_t> steps;
    const std::span drawn(steps.data(), tile.size());
    if (differences == 0) {
      FillUpTo<kIsLegacy<Engine>>(engine, drawn, [first](size_t /*i*/) { return first; });
    } else {
      FillUpTo<kIsLegacy<Engine>>(engine, drawn, [&](size_t i) { return widths[i]; });
    }
    tile.Write([&](size_t i) {
      return static_cast<int64_t>(static_cast<uint64_t>(tile.integer(0, i)) + steps[i]);
    });
    return true;
  }

  Pieces<1> bits_;
  Pieces<8> bytes_;
  Pieces<16> shorts_;
};

}  // namespace tensorand::frameworks
