#include "kernels/streams/engines/twister_polynomial.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <span>

namespace tensorand::frameworks {
namespace {

// How far each further term of the polynomial lies below its first. Berlekamp and Massey's
// algorithm finds them from any output bit.
constexpr auto kGaps32 = std::to_array<uint16_t>(
    {623,   850,   1077,  1246,  1304,  1531,  1700,  1758,  1869,  1985,  2096,  2154,  2212,
     2439,  2492,  2608,  2666,  2777,  2893,  3004,  3062,  3115,  3120,  3342,  3347,  3400,
     3516,  3569,  3574,  3685,  3796,  3801,  3912,  3970,  4028,  4255,  4308,  4361,  4424,
     4482,  4588,  4593,  4709,  4820,  4878,  4931,  4936,  4984,  5158,  5163,  5216,  5332,
     5385,  5390,  5501,  5612,  5617,  5728,  5786,  5844,  6071,  6124,  6177,  6240,  6298,
     6404,  6409,  6525,  6636,  6694,  6747,  6752,  6800,  6974,  6979,  7032,  7148,  7201,
     7206,  7264,  7317,  7428,  7433,  7544,  7602,  7660,  7940,  7993,  8056,  8099,  8220,
     8225,  8326,  8452,  8553,  8563,  8616,  8722,  8780,  8790,  8848,  9017,  9176,  9244,
     9809,  9968,  10036, 10432, 11731, 11958, 12185, 12354, 12412, 12460, 12808, 13368, 13600,
     14276, 15184, 15575, 15802, 16029, 16256, 16483, 16710, 16937, 17164, 17444, 18067, 18294,
     18352, 18521, 18748, 19937});
constexpr auto kGaps64 = std::to_array<uint16_t>(
    {311,   467,   623,   779,   935,   1091,  1244,  1247,  1403,  1559,  1715,  1866,  1868,
     1871,  2027,  2177,  2178,  2183,  2333,  2339,  2488,  2492,  2495,  2651,  2799,  2807,
     2955,  2963,  3111,  3114,  3116,  3119,  3267,  3275,  3423,  3425,  3426,  3431,  3579,
     3581,  3587,  3732,  3735,  3736,  3740,  3743,  3891,  3899,  4043,  4055,  4199,  4211,
     4355,  4356,  4362,  4364,  4367,  4511,  4523,  4673,  4674,  4679,  4829,  4835,  4984,
     4988,  4991,  5147,  5295,  5303,  5451,  5459,  5598,  5607,  5610,  5612,  5615,  5763,
     5771,  5909,  5910,  5919,  5921,  5922,  5927,  6065,  6075,  6077,  6083,  6222,  6228,
     6231,  6232,  6236,  6239,  6387,  6395,  6533,  6534,  6539,  6551,  6689,  6695,  6707,
     6842,  6846,  6851,  6852,  6858,  6860,  6863,  7007,  7019,  7153,  7154,  7157,  7158,
     7169,  7170,  7175,  7309,  7313,  7325,  7331,  7470,  7480,  7484,  7487,  7643,  7775,
     7781,  7782,  7791,  7799,  7931,  7937,  7947,  7955,  8087,  8090,  8103,  8106,  8108,
     8111,  8243,  8259,  8267,  8399,  8401,  8402,  8415,  8417,  8418,  8423,  8555,  8557,
     8571,  8573,  8579,  8708,  8711,  8724,  8727,  8728,  8732,  8735,  8867,  8883,  8891,
     9035,  9047,  9191,  9203,  9330,  9332,  9347,  9348,  9354,  9356,  9359,  9503,  9515,
     9642,  9665,  9666,  9671,  9821,  9827,  9953,  9976,  9980,  9983,  9984,  10139, 10287,
     10443, 10577, 10590, 10599, 10602, 10604, 10755, 10889, 10901, 10902, 10911, 10913, 10914,
     11057, 11067, 11069, 11214, 11220, 11223, 11224, 11379, 11525, 11526, 11531, 11669, 11681,
     11687, 11825, 11834, 11838, 11843, 11844, 11981, 11999, 12145, 12146, 12149, 12150, 12293,
     12301, 12305, 12462, 12761, 12767, 12773, 12774, 12923, 12929, 13073, 13079, 13082, 13235,
     13385, 13391, 13393, 13394, 13541, 13547, 13549, 13697, 13700, 13703, 13853, 13859, 14321,
     14322, 14324, 14477, 14634, 14945, 15257, 15569, 15881, 16037, 16349, 16505, 16661, 16817,
     17129, 17285, 17441, 17909, 18065, 18221, 18689, 18845, 19469, 19625, 19937});

constexpr size_t kWords = std::tuple_size_v<TwisterPolynomial>;

// Bit i becomes bit 2i.
uint64_t Spread(uint32_t half) {
  uint64_t bits = half;
  bits = (bits | bits << 16) & 0x0000FFFF0000FFFFU;
  bits = (bits | bits << 8) & 0x00FF00FF00FF00FFU;
  bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0FU;
  bits = (bits | bits << 2) & 0x3333333333333333U;
  return (bits | bits << 1) & 0x5555555555555555U;
}

// The quotient of a long division, times x^kTwisterDegree, and then zeros. Row r is shifted down by
// r bits, so that every shift of it is a plain load from some byte on.
class Quotient {
 public:
  // From the top word down.
  void Set(size_t index, uint64_t word) {
    const uint64_t above = rows_[0][index + 1] << 1;
    for (unsigned r = 0; r < 8; ++r) rows_[r][index] = word >> r | above << (63 - r);
  }

  const std::byte* From(size_t word, size_t bit) const {
    return reinterpret_cast<const std::byte*>(&rows_[bit % 8][word]) + bit / 8;
  }

 private:
  std::array<std::array<uint64_t, 2 * kWords + 16>, 8> rows_{};
};

// Squares `power`, multiplies it by x^carry, and reduces it by long division from the top.
template <const auto& kGaps>
void Square(TwisterPolynomial& power, unsigned carry, Quotient& quotient) {
  // Words that are reduced together. They are fewer bits than the least gap, so none reads another.
  constexpr size_t kBatch = std::bit_floor(size_t{kGaps[0]} / 64);
  static_assert(kWords % kBatch == 0);
  constexpr uint64_t kBelowDegree = (uint64_t{1} << kTwisterDegree % 64) - 1;
  const TwisterPolynomial root = power;
  auto nearest = kGaps.begin();  // The gaps outside these two would read only zeros.
  auto farthest = kGaps.begin();
  for (size_t end = 2 * kWords; end > 0; end -= kBatch) {
    const size_t first = end - kBatch;
    while (end + *nearest / 64 + 1 < kWords) ++nearest;
    while (farthest != kGaps.end() && first + *farthest / 64 < 2 * kWords) ++farthest;
    std::array<uint64_t, kBatch> sums;
    for (size_t i = 0; i < kBatch; ++i) {
      sums[i] = Spread(static_cast<uint32_t>(root[(first + i) / 2] >> (32 * (i % 2)))) << carry;
    }
    for (const uint16_t gap : std::span(nearest, farthest)) {
      const std::byte* terms = quotient.From(first, gap);
      for (size_t i = 0; i < kBatch; ++i) {
        uint64_t term = 0;
        std::memcpy(&term, terms + i * sizeof term, sizeof term);
        sums[i] ^= term;
      }
    }
    if (first >= kWords) {
      for (size_t i = kBatch; i-- > 0;) quotient.Set(first + i, sums[i]);
      continue;
    }
    std::ranges::copy(sums, &power[first]);
    if (end != kWords) continue;
    // The degree falls inside this batch's last word, whose top bits are the quotient's lowest.
    quotient.Set(kWords - 1, power.back() & ~kBelowDegree);
    power.back() &= kBelowDegree;
  }
}

}  // namespace

TwisterPolynomial TwisterPower(uint64_t exponent, size_t word_bits) {
  constexpr int kUnreducedBits = 14;
  int left = std::max(static_cast<int>(std::bit_width(exponent)) - kUnreducedBits, 0);
  TwisterPolynomial power{};
  power[(exponent >> left) / 64] = uint64_t{1} << (exponent >> left) % 64;
  const auto square = word_bits == 32 ? Square<kGaps32> : Square<kGaps64>;
  const auto quotient = std::make_unique<Quotient>();
  while (left-- > 0) square(power, (exponent >> left) & 1U, *quotient);
  return power;
}

}  // namespace tensorand::frameworks
