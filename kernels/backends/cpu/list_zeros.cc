#include "kernels/backends/cpu/list_zeros.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/list_zeros.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

size_t List(const uint16_t* flags, size_t count, uint32_t* places) {
  const hn::CappedTag<uint32_t, 16> tag;
  size_t listed = 0;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto wide =
        hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint16_t, decltype(tag)>(), flags + i));
    const auto zero = hn::And(hn::Eq(wide, hn::Zero(tag)), hn::FirstN(tag, count - i));
    hn::StoreU(hn::Compress(hn::Iota(tag, i), zero), tag, places + listed);
    listed += hn::CountTrue(tag, zero);
  }
  return listed;
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

HWY_EXPORT(List);

size_t ListZeros(const uint16_t* flags, size_t count, uint32_t* places) {
  return HWY_DYNAMIC_DISPATCH(List)(flags, count, places);
}

}  // namespace tensorand
#endif
