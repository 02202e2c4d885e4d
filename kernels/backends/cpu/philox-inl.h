// Philox on vectors, for files that Highway compiles once for each instruction set.
#if defined(TENSORAND_KERNELS_CPU_PHILOX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORAND_KERNELS_CPU_PHILOX_INL_H_
#undef TENSORAND_KERNELS_CPU_PHILOX_INL_H_
#else
#define TENSORAND_KERNELS_CPU_PHILOX_INL_H_
#endif

#include <array>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/math/philox.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A 64-bit lane holds one word of one block in its low half. The multiply ignores the high half,
// so that is left dirty, and a round is two multiplies, two shuffles and two three-way xors.
using Tag = hn::CappedTag<uint64_t, 8>;
using HalfTag = hn::Repartition<uint32_t, Tag>;
using Vector = hn::Vec<Tag>;

// Independent vectors, to hide the multiply's latency without running out of registers.
constexpr size_t kInFlight = HWY_ARCH_ARM_A64 || HWY_TARGET <= HWY_AVX3 ? 4 : 2;

struct Words {
  Vector w0, w1, w2, w3;
};

HWY_INLINE hn::Vec<HalfTag> Halves(Vector v) { return hn::BitCast(HalfTag(), v); }
HWY_INLINE Vector Broadcast(uint32_t word) { return hn::BitCast(Tag(), hn::Set(HalfTag(), word)); }

// A shuffle, not a shift: it runs on another port than the multiply.
HWY_INLINE Vector SwapHalves(Vector v) { return hn::BitCast(Tag(), hn::Shuffle2301(Halves(v))); }

HWY_INLINE Vector Multiply(Vector v, uint32_t multiplier) {
  return hn::MulEven(Halves(v), hn::Set(HalfTag(), multiplier));
}

// Which block each lane holds: 0, n/2, 1, n/2 + 1, ... Two cheap shuffles then store them in order.
HWY_INLINE Vector LaneOrder() {
  const Vector lane = hn::Iota(Tag(), 0);
  return hn::InterleaveWholeLower(Tag(), lane, hn::Iota(Tag(), hn::Lanes(Tag()) / 2));
}

HWY_INLINE Words Round(const Words& w, const PhiloxKey& key, int round) {
  const Vector first = Multiply(w.w0, kPhiloxMultiplier0);
  const Vector second = Multiply(w.w2, kPhiloxMultiplier1);
  return {hn::Xor3(w.w1, Broadcast(key.low[round]), SwapHalves(second)), second,
          hn::Xor3(w.w3, Broadcast(key.high[round]), SwapHalves(first)), first};
}

// Two words of the last round, side by side: a swapped product already has the second in place.
HWY_INLINE Vector LastWords(Vector product, Vector word, uint32_t key) {
  const auto swapped = Halves(SwapHalves(product));
  const auto mixed = hn::Xor3(swapped, Halves(word), hn::Set(HalfTag(), key));
  return hn::BitCast(Tag(), hn::OddEven(swapped, mixed));
}

// The counters (first + i, high), where the top half of first + i does not change.
// Only word 0 varies, so in each of the first two rounds one product is the same for every block,
// and the first round's other product goes up by a constant.
class ConsecutiveCounters {
 public:
  static constexpr int kFirstRound = 2;

  HWY_INLINE ConsecutiveCounters(const PhiloxKey& key, uint64_t first, uint64_t high) {
    const uint64_t same0 = uint64_t{kPhiloxMultiplier1} * static_cast<uint32_t>(high);
    const uint64_t same1 = kPhiloxMultiplier0 * (((same0 ^ first) >> 32) ^ key.low[0]);
    product_ = Multiply(hn::Add(hn::Set(Tag(), first), LaneOrder()), kPhiloxMultiplier0);
    into_w2_ = hn::Set(Tag(), (((high >> 32) ^ key.high[0]) << 32) | ((same1 >> 32) ^ key.high[1]));
    into_w0_ = Broadcast(static_cast<uint32_t>(same0) ^ key.low[1]);
    w3_ = Broadcast(static_cast<uint32_t>(same1));
  }

  HWY_INLINE Words Next() {
    const Vector w2 = hn::Xor(product_, into_w2_);  // after one round above, after two below
    product_ = hn::Add(product_, hn::Set(Tag(), hn::Lanes(Tag()) * kPhiloxMultiplier0));
    const Vector second = Multiply(SwapHalves(w2), kPhiloxMultiplier1);
    return {hn::Xor(SwapHalves(second), into_w0_), second, w2, w3_};
  }

 private:
  Vector product_, into_w2_, into_w0_, w3_;
};

// Writes kVectors vectors of blocks. Counters::Next gives the words of each, as they are before
// round Counters::kFirstRound.
template <size_t kVectors, typename Counters>
HWY_INLINE void PhiloxStep(const PhiloxKey& key, Counters& counters, void* HWY_RESTRICT blocks) {
  constexpr int kLast = kPhiloxRounds - 1;
  auto* out = static_cast<uint64_t*>(blocks);
  // With braces, because an implicit constructor would be compiled for another instruction set.
  std::array<Words, kVectors> words{};
#pragma GCC unroll 4
  for (Words& w : words) w = counters.Next();
#pragma GCC unroll 10
  for (int round = Counters::kFirstRound; round < kLast; ++round) {
#pragma GCC unroll 4
    for (Words& w : words) w = Round(w, key, round);
  }
#pragma GCC unroll 4
  for (const Words& w : words) {
    const Vector low = LastWords(Multiply(w.w2, kPhiloxMultiplier1), w.w1, key.low[kLast]);
    const Vector high = LastWords(Multiply(w.w0, kPhiloxMultiplier0), w.w3, key.high[kLast]);
    hn::StoreU(hn::InterleaveLower(Tag(), low, high), Tag(), out);
    hn::StoreU(hn::InterleaveUpper(Tag(), low, high), Tag(), out + hn::Lanes(Tag()));
    out += 2 * hn::Lanes(Tag());
  }
}

}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
