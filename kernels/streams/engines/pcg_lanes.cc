#include "kernels/streams/engines/pcg_lanes.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/streams/engines/pcg_lanes.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::frameworks::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<uint64_t, kPcgLanes>;
using Vector = hn::Vec<Tag>;

// Of the low 32 bits of each lane.
HWY_INLINE Vector Product(Vector a, Vector b) {
#if HWY_TARGET == HWY_SCALAR
  const Vector mask = hn::Set(Tag(), UINT32_MAX);
  return (a & mask) * (b & mask);
#else
  const hn::Repartition<uint32_t, Tag> halves;
  return hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
#endif
}

HWY_INLINE Vector Top(Vector x) { return hn::ShiftRight<32>(x); }

void RunOnTarget(std::span<__uint128_t, kPcgLanes> states, __uint128_t multiplier,
                 __uint128_t increment, size_t rounds, uint64_t* out) {
  const Tag tag;
  const auto limb = [&](__uint128_t number, int i)
                        HWY_ATTR { return hn::Set(tag, static_cast<uint32_t>(number >> 32 * i)); };
  const std::array m = {limb(multiplier, 0), limb(multiplier, 1), limb(multiplier, 2),
                        limb(multiplier, 3)};
  const std::array c = {limb(increment, 0), limb(increment, 1), hn::Set(tag, increment >> 64)};
  const Vector mask = hn::Set(tag, UINT32_MAX);
  alignas(64) std::array<uint64_t, kPcgLanes> lows;
  alignas(64) std::array<uint64_t, kPcgLanes> highs;
  for (size_t i = 0; i < kPcgLanes; ++i) {
    lows[i] = states[i];
    highs[i] = states[i] >> 64;
  }
  for (const uint64_t* end = out + rounds * kPcgLanes; out < end; out += kPcgLanes) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kPcgLanes; i += hn::Lanes(tag)) {
      const Vector low = hn::Load(tag, &lows[i]);
      const Vector high = hn::Load(tag, &highs[i]);
      hn::StoreU(hn::Ror(low ^ high, hn::ShiftRight<58>(high)), tag, out + i);
      const Vector first = Product(low, m[0]) + c[0];
      const Vector middle = Product(Top(low), m[0]) + c[1] + Top(first);
      const Vector second = Product(low, m[1]) + (middle & mask);
      const Vector third =
          Product(Top(low), m[1]) + Product(low, m[2]) + Product(high, m[0]) + c[2];
      const Vector fourth = Product(low, m[3]) + Product(Top(low), m[2]) + Product(high, m[1]) +
                            Product(Top(high), m[0]);
      hn::Store((first & mask) | hn::ShiftLeft<32>(second), tag, &lows[i]);
      hn::Store(third + Top(middle) + Top(second) + hn::ShiftLeft<32>(fourth), tag, &highs[i]);
    }
  }
  for (size_t i = 0; i < kPcgLanes; ++i) states[i] = __uint128_t{highs[i]} << 64 | lows[i];
}

}  // namespace
}  // namespace tensorand::frameworks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand::frameworks {

HWY_EXPORT(RunOnTarget);

void RunPcgLanes(std::span<__uint128_t, kPcgLanes> states, __uint128_t multiplier,
                 __uint128_t increment, size_t rounds, uint64_t* out) {
  HWY_DYNAMIC_DISPATCH(RunOnTarget)(states, multiplier, increment, rounds, out);
}

}  // namespace tensorand::frameworks
#endif
