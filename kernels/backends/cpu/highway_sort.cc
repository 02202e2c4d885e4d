// The sorts of Highway's shared library that the kernels use, made from its headers for the C
// library.

#include "hwy/contrib/sort/vqsort.h"

#define VQSORT_ONLY_STATIC 1
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/highway_sort.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h.
#include "hwy/contrib/sort/vqsort-inl.h"

// NOLINTBEGIN(misc-use-internal-linkage, readability-inconsistent-declaration-parameter-name)
HWY_BEFORE_NAMESPACE();
namespace hwy::HWY_NAMESPACE {
namespace {

void SortNarrow(uint64_t* keys, size_t count) { VQSortStatic(keys, count, SortAscending()); }

void SortWide(uint128_t* keys, size_t count) { VQSortStatic(keys, count, SortAscending()); }

void SelectWide(uint128_t* keys, size_t count, size_t place) {
  VQSelectStatic(keys, count, place, SortAscending());
}

}  // namespace
}  // namespace hwy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hwy {

HWY_EXPORT(SortNarrow);
HWY_EXPORT(SortWide);
HWY_EXPORT(SelectWide);

void VQSort(uint64_t* keys, size_t count, SortAscending /*order*/) {
  HWY_DYNAMIC_DISPATCH(SortNarrow)(keys, count);
}

void VQSort(uint128_t* keys, size_t count, SortAscending /*order*/) {
  HWY_DYNAMIC_DISPATCH(SortWide)(keys, count);
}

void VQSelect(uint128_t* keys, size_t count, size_t place, SortAscending /*order*/) {
  HWY_DYNAMIC_DISPATCH(SelectWide)(keys, count, place);
}

}  // namespace hwy
#endif
// NOLINTEND(misc-use-internal-linkage, readability-inconsistent-declaration-parameter-name)
