// The `native` stream's one definition, shared by the CPU and the GPU. docs/native-stream.md says
// the same in prose.
//
// A draw's Philox blocks, laid end to end, form a row of Words. A word sampler turns each kArity
// words into as many Values. If it has Undecided(), that tells the rare words for which Decide()
// must give the value instead, from the element's extra words. A position sampler maps a
// position straight to a value.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "kernels/math/elementary.h"
#include "kernels/math/half.h"
#include "kernels/math/philox.h"
#include "kernels/math/portable.h"

namespace tensorand::native {

inline constexpr int kOffsetBits = 48;

// The random bits of one draw.
struct DrawBits {
  PhiloxKey key;
  uint64_t offset = 0;

  TENSORAND_INLINE PhiloxBlock Block(uint64_t number) const { return Philox(key, number, offset); }

  // Further bits for one position alone; `attempt` counts from 1.
  TENSORAND_INLINE uint64_t Extra(uint64_t position, uint64_t attempt) const {
    const PhiloxBlock block = Philox(key, position, offset | (attempt << kOffsetBits));
    return (uint64_t{block[1]} << 32) | block[0];
  }
};

template <typename S>
concept WordSampler = requires { typename S::Word; };

template <typename S>
concept NeedsExtraWords = requires { &S::Undecided; };

// Its work comes in two halves, which a CPU does in two passes to have more of it in flight.
template <typename S>
concept HasTwoStages = requires { &S::Begin; };

template <typename T>
struct UniformSampler {
  using Value = T;
  using Word = std::conditional_t<kIsHalf<T>, uint16_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  static constexpr int kArity = 1;
  static constexpr int kBits = kIsHalf<T> ? 16 : sizeof(T) == 4 ? 24 : 53;

  Wide<T> unit;  // 2^-kBits; twice that if `width` had to be halved to stay finite
  Wide<T> width;
  Wide<T> low;
  Wide<T> least;
  Wide<T> greatest;

  // The word's top kBits, exactly.
  TENSORAND_INLINE static Wide<T> Steps(Word word) {
    const Word top = word >> (8 * sizeof(Word) - kBits);
    if constexpr (kBits == 53) {
      return DoubleFrom53Bits(top);
    } else {
      return static_cast<float>(static_cast<int32_t>(top));
    }
  }

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = RoundTo<T>(Clamp(Fma(Steps(words[0]) * unit, width, low), least, greatest));
  }
};

// What UniformSampler gives on [0, 1), in half the operations.
template <typename T>
struct UnitSampler {
  using Value = T;
  using Word = typename UniformSampler<T>::Word;
  static constexpr int kArity = 1;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    constexpr T kUnit = T{1} / (uint64_t{1} << UniformSampler<T>::kBits);
    out[0] = UniformSampler<T>::Steps(words[0]) * kUnit;
  }
};

// Lemire's method: the top half of word * range, drawn again in the few cases that would bias it.
template <typename T, typename W>
struct RandIntSampler {
  using Value = T;
  using Word = W;
  static constexpr int kArity = 1;

  uint64_t low;    // two's complement
  Word range;      // 0 stands for 2^bits
  Word threshold;  // 2^bits mod range

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    if constexpr (sizeof(Word) == 8) {
      const uint64_t step = range == 0 ? words[0] : MultiplyHigh(words[0], range);
      out[0] = RoundTo<T>(static_cast<int64_t>(low + step));
    } else {
      const uint32_t step = range == 0 ? words[0] : (uint64_t{words[0]} * range) >> 32;
      if constexpr (sizeof(T) == 8) {
        out[0] = RoundTo<T>(static_cast<int64_t>(low + step));
      } else {
        out[0] = RoundTo<T>(static_cast<int32_t>(static_cast<uint32_t>(low) + step));
      }
    }
  }

  TENSORAND_INLINE bool Undecided(Word word) const { return Word{word * range} < threshold; }

  TENSORAND_INLINE Value Decide(Word word, const DrawBits& bits, uint64_t position) const {
    for (uint64_t attempt = 1; attempt <= 0xFFFF && Undecided(word); ++attempt) {
      word = static_cast<Word>(bits.Extra(position, attempt));
    }
    Value value;
    (*this)(&word, &value);
    return value;
  }
};

// Box and Muller's method: one word gives a radius and a sign, the next an angle.
template <typename T>
struct NormalSampler {
  using Value = T;
  using Real = Wide<T>;
  using Word = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  static constexpr int kArity = 2;
  // No value is further from the mean than this many standard deviations.
  static constexpr double kReach = sizeof(Real) == 4 ? 6.661 : 8.572;

  Real scale;  // sqrt(2) standard deviations
  Real even_mean;
  Real odd_mean;

  // Uniform from -1 to 1, never 0, and negative if the word's top bit is set.
  TENSORAND_INLINE static Real Signed(Word word) {
    if constexpr (sizeof(Real) == 4) {
      return Fma(static_cast<float>(static_cast<int32_t>(word)), 0x1p-31F, 0x1p-32F);
    } else {
      return CopySign(OpenUnitInterval(word << 1), BitCast<double>(word));
    }
  }

  TENSORAND_INLINE static Real Begin(const Word* words) { return MinusLog(Abs(Signed(words[0]))); }

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    Finish(words, Begin(words), out);
  }

  TENSORAND_INLINE void Finish(const Word* words, Real begun, Value* out) const {
    // The angle covers a quarter turn. The sign and a swap of sine and cosine choose which quarter.
    const Real radius = Sqrt(begun) * CopySign(scale, BitCast<Real>(words[0]));
    const auto [sine, cosine] = SinCosOctant(Signed(words[1]));
    const bool swap = (words[1] & 1U) != 0;
    out[0] = RoundTo<T>(Fma(radius, swap ? sine : cosine, even_mean));
    out[1] = RoundTo<T>(Fma(radius, swap ? cosine : sine, odd_mean));
  }
};

// The inverse of the distribution function, in float, for an interval that holds at least
// kLeastMass. A word gives a distance from one end, so that both tails are finely resolved.
template <typename T>
struct BroadTruncatedNormalSampler {
  using Value = T;
  using Word = uint32_t;
  static constexpr int kArity = 1;
  static constexpr double kLeastMass = 0.25;

  // Of the standard normal: half the mass inside the interval, and the mass below and above it.
  float half_inside;
  float below;
  float above;
  float mean;
  float std;
  float least;
  float greatest;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    const float u = NormalSampler<float>::Signed(words[0]);
    const float z = NormalQuantile(Fma(Abs(u), half_inside, u < 0 ? above : below));
    out[0] = RoundTo<T>(Clamp(Fma(z, CopySign(std, u), mean), least, greatest));
  }
};

// The inverse of the distribution function, in double, for any interval.
template <typename T>
struct TruncatedNormalSampler {
  using Value = T;
  using Word = uint64_t;
  static constexpr int kArity = 1;

  // Of the standard normal: the mass inside, below and above the interval, and below - 1/2.
  double inside;
  double below;
  double above;
  double centre_start;
  double mean;
  double std;
  double least;
  double greatest;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    const double u = OpenUnitInterval(words[0]);
    const double centre = Fma(u, inside, centre_start);
    const double tail = Fma(centre < 0 ? u : 1.0 - u, inside, centre < 0 ? below : above);
    out[0] = RoundTo<T>(Clamp(Fma(NormalQuantile(centre, tail), std, mean), least, greatest));
  }
};

// Compares an 80-bit fraction with p. Its first 16 bits nearly always settle the matter.
template <typename Bits>
struct BernoulliSampler {
  using Value = Bits;
  using Word = uint16_t;
  static constexpr int kArity = 1;

  Bits one;  // in the output's dtype
  uint16_t p_high;
  uint64_t p_low_minus_one;
  bool p_has_low;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = words[0] < p_high ? one : Bits{0};
  }

  TENSORAND_INLINE bool Undecided(Word word) const { return word == p_high; }

  TENSORAND_INLINE Value Decide(Word /*word*/, const DrawBits& bits, uint64_t position) const {
    return p_has_low && bits.Extra(position, 1) <= p_low_minus_one ? one : Bits{0};
  }
};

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
};

// Every sampler that the back ends compile. Integers go by width alone, as unsigned.
using Sampler = std::variant<
    UniformSampler<Float16>, UniformSampler<BFloat16>, UniformSampler<float>,
    UniformSampler<double>, UnitSampler<float>, UnitSampler<double>,
    //
    RandIntSampler<uint8_t, uint32_t>, RandIntSampler<uint16_t, uint32_t>,
    RandIntSampler<uint32_t, uint32_t>, RandIntSampler<uint64_t, uint32_t>,
    RandIntSampler<Float16, uint32_t>, RandIntSampler<BFloat16, uint32_t>,
    RandIntSampler<float, uint32_t>, RandIntSampler<double, uint32_t>,
    RandIntSampler<uint32_t, uint64_t>, RandIntSampler<uint64_t, uint64_t>,
    RandIntSampler<float, uint64_t>, RandIntSampler<double, uint64_t>,
    //
    NormalSampler<Float16>, NormalSampler<BFloat16>, NormalSampler<float>, NormalSampler<double>,
    //
    BroadTruncatedNormalSampler<Float16>, BroadTruncatedNormalSampler<BFloat16>,
    BroadTruncatedNormalSampler<float>, TruncatedNormalSampler<Float16>,
    TruncatedNormalSampler<BFloat16>, TruncatedNormalSampler<float>, TruncatedNormalSampler<double>,
    //
    BernoulliSampler<uint8_t>, BernoulliSampler<uint16_t>, BernoulliSampler<uint32_t>,
    BernoulliSampler<uint64_t>,
    //
    TablePermutation<uint8_t>, TablePermutation<uint16_t>, TablePermutation<uint32_t>,
    TablePermutation<uint64_t>, FeistelPermutation<uint16_t>, FeistelPermutation<uint32_t>,
    FeistelPermutation<uint64_t>>;

}  // namespace tensorand::native
