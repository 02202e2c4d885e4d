// NumPy's bounded integers, for either of its engines.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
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

// The engine's own way to that: Generator's is Lemire's product. A `greatest` of 0 takes no bits.
template <int kBits, typename Engine>
TENSORAND_INLINE uint64_t Bounded(uint64_t greatest, Pieces<kBits>& pieces, Engine& engine) {
  if (greatest == 0) return 0;
  if constexpr (kIsLegacy<Engine>) return Masked(greatest, pieces, engine);
  constexpr uint64_t kLast = UINT64_MAX >> (64 - kBits);
  if (greatest == kLast) return pieces.Next(engine);
  using Product = std::conditional_t<kBits == 64, __uint128_t, uint64_t>;
  while (true) {
    const Product product = pieces.Next(engine) * Product{greatest + 1};
    const auto rest = static_cast<uint64_t>(product & kLast);
    if (rest > greatest || rest >= (kLast - greatest) % (greatest + 1)) [[likely]] {
      return static_cast<uint64_t>(product >> kBits);
    }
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
    WriteIntegers(tile, [&](uint64_t greatest) { return Bounded(greatest, engine); });
  }

 private:
  Pieces<1> bits_;
  Pieces<8> bytes_;
  Pieces<16> shorts_;
};

}  // namespace tensorand::frameworks
