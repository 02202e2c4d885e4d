#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand {

// A shuffle of 0 .. n-1, where n is the number of elements.
struct Permutation {
  static constexpr std::string_view kName = "permutation";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = kEveryIntegerDType;

  static constexpr auto Parameters() { return std::tuple{}; }

  static absl::Status Check(DType dtype, int64_t elements) {
    if (elements - 1 <= ExactIntegers(dtype).greatest) return absl::OkStatus();
    return InvalidField("dtype", Name(dtype), " cannot hold the last index, ", elements - 1);
  }
};

namespace native {

inline constexpr int kLongestTable = 256;

// A short permutation, shuffled in advance: Feistel networks mix tiny sets badly.
template <typename T>
struct TablePermutation {
  using Value = T;

  std::array<uint8_t, kLongestTable> table;

  TENSORAND_INLINE Value operator()(uint64_t position) const { return table[position]; }
};

// A Feistel network on pairs (row, column) that cover 0 .. n-1 and less than one row more. It adds
// where the textbook xors, so that the row count need not be a power of two.
template <typename T>
struct FeistelPermutation {
  using Value = T;
  static constexpr int kRoundPairs = 6;

  uint64_t n;
  uint32_t rows;
  int column_bits;
  std::array<PhiloxBlock, kRoundPairs> keys;

  TENSORAND_INLINE static uint32_t Mix(uint32_t x, uint32_t first_key, uint32_t second_key) {
    x = (x ^ first_key) * 0x9E3779B1U;
    x = ((x ^ (x >> 15)) + second_key) * 0x85EBCA6BU;
    return (x ^ (x >> 13)) * 0xC2B2AE35U;
  }

  TENSORAND_INLINE uint32_t RowOf(uint64_t x) const { return x >> column_bits; }
  TENSORAND_INLINE uint32_t ColumnOf(uint64_t x) const { return x & ((1U << column_bits) - 1); }
  TENSORAND_INLINE uint64_t Join(uint32_t row, uint32_t column) const {
    return (uint64_t{row} << column_bits) | column;
  }

  TENSORAND_INLINE uint32_t NextRow(uint32_t row, uint32_t column, const PhiloxBlock& key) const {
    row += static_cast<uint32_t>((uint64_t{Mix(column, key[0], key[1])} * rows) >> 32);
    return row >= rows ? row - rows : row;
  }

  TENSORAND_INLINE uint32_t NextColumn(uint32_t row, uint32_t column,
                                       const PhiloxBlock& key) const {
    return ColumnOf(column + (Mix(row, key[2], key[3]) >> (32 - column_bits)));
  }

  // One pass, whose result may be n or more.
  TENSORAND_INLINE uint64_t Scramble(uint64_t x) const {
    uint32_t row = RowOf(x);
    uint32_t column = ColumnOf(x);
    for (const PhiloxBlock& key : keys) {
      row = NextRow(row, column, key);
      column = NextColumn(row, column, key);
    }
    return Join(row, column);
  }

  TENSORAND_INLINE Value Finish(uint64_t scrambled) const {
    while (scrambled >= n) scrambled = Scramble(scrambled);
    return static_cast<Value>(scrambled);
  }

  TENSORAND_INLINE Value operator()(uint64_t position) const { return Finish(Scramble(position)); }

  // The same for up to kMost positions, a round at a time, to hide the multiplies' latency on a
  // CPU.
  template <size_t kMost>
  TENSORAND_INLINE void Many(const uint64_t* positions, size_t count, Value* __restrict out) const {
    alignas(64) std::array<uint32_t, kMost> row;
    alignas(64) std::array<uint32_t, kMost> column;
    for (size_t i = 0; i < count; ++i) {
      row[i] = RowOf(positions[i]);
      column[i] = ColumnOf(positions[i]);
    }
    for (const PhiloxBlock key : keys) {
      for (size_t i = 0; i < count; ++i) row[i] = NextRow(row[i], column[i], key);
      for (size_t i = 0; i < count; ++i) column[i] = NextColumn(row[i], column[i], key);
    }
    for (size_t i = 0; i < count; ++i) out[i] = Finish(Join(row[i], column[i]));
  }
};

template <typename T>
TablePermutation<T> Shuffle(uint64_t n, const DrawBits& bits) {
  TablePermutation<T> shuffled{};
  for (uint64_t i = 1; i < n; ++i) {
    const PhiloxBlock block = bits.Block(i);
    const uint64_t j = MultiplyHigh((uint64_t{block[1]} << 32) | block[0], i + 1);
    shuffled.table[i] = shuffled.table[j];
    shuffled.table[j] = static_cast<uint8_t>(i);
  }
  return shuffled;
}

template <typename Use>
absl::Status ChooseSampler(const Permutation& /*permutation*/, const SampledTensor& tensor,
                           const Use& use) {
  const uint64_t n = tensor.elements;
  return VisitWidth(tensor.dtype, [&]<typename T>(T) {
    if constexpr (sizeof(T) > 1) {
      if (n > kLongestTable) {
        const int column_bits = static_cast<int>(std::bit_width(n - 1)) / 2;
        const auto rows = static_cast<uint32_t>(((n - 1) >> column_bits) + 1);
        FeistelPermutation<T> network{.n = n, .rows = rows, .column_bits = column_bits};
        for (size_t i = 0; i < network.keys.size(); ++i) network.keys[i] = tensor.bits.Block(i);
        return use(network);
      }
    }
    return use(Shuffle<T>(n, tensor.bits));
  });
}

}  // namespace native
}  // namespace tensorand
