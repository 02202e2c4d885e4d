#include "kernels/backends/cpu/philox_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/philox_blocks.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/backends/cpu/philox-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

template <bool kLowVaries>
class ListedCounters {
 public:
  static constexpr int kFirstRound = 0;

  HWY_INLINE ListedCounters(const uint64_t* varying, uint64_t fixed)
      : fixed_(hn::Set(Tag(), fixed)), varying_(varying) {}

  HWY_INLINE Words Next() {
    const auto order = hn::IndicesFromVec(Tag(), LaneOrder());
    const Vector loaded = hn::TableLookupLanes(hn::LoadU(Tag(), varying_), order);
    varying_ += hn::Lanes(Tag());
    const Vector low = kLowVaries ? loaded : fixed_;
    const Vector high = kLowVaries ? fixed_ : loaded;
    return {low, SwapHalves(low), high, SwapHalves(high)};
  }

 private:
  Vector fixed_;
  const uint64_t* varying_;
};

template <typename Counters>
HWY_INLINE void Blocks(const PhiloxKey& key, Counters counters, size_t count, void* out) {
  const size_t lanes = hn::Lanes(Tag());
  auto* halves = static_cast<uint64_t*>(out);
  size_t i = 0;
  for (; i + (kInFlight - 1) * lanes < count; i += kInFlight * lanes) {
    PhiloxStep<kInFlight>(key, counters, halves + 2 * i);
  }
  for (; i < count; i += lanes) PhiloxStep<1>(key, counters, halves + 2 * i);
}

void VaryLow(const PhiloxKey& key, const uint64_t* lows, uint64_t high, size_t count, void* out) {
  Blocks(key, ListedCounters<true>(lows, high), count, out);
}

void VaryHigh(const PhiloxKey& key, uint64_t low, const uint64_t* highs, size_t count, void* out) {
  Blocks(key, ListedCounters<false>(highs, low), count, out);
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

HWY_EXPORT(VaryLow);
HWY_EXPORT(VaryHigh);

void PhiloxBlocks(const PhiloxKey& key, const uint64_t* lows, uint64_t high, size_t count,
                  void* out) {
  HWY_DYNAMIC_DISPATCH(VaryLow)(key, lows, high, count, out);
}

void PhiloxBlocks(const PhiloxKey& key, uint64_t low, const uint64_t* highs, size_t count,
                  void* out) {
  HWY_DYNAMIC_DISPATCH(VaryHigh)(key, low, highs, count, out);
}

}  // namespace tensorand
#endif
