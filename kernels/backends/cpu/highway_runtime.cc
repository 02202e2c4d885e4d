// Highway is packaged only as a shared library. This is the little of it that is not in its
// headers, for the C library, which may load nothing.

#include <cstdio>
#include <cstdlib>

#include "hwy/aligned_allocator.h"
#include "hwy/targets.h"

// NOLINTBEGIN(misc-use-internal-linkage, readability-inconsistent-declaration-parameter-name)
namespace hwy {

int64_t SupportedTargets() {
  int64_t targets = HWY_ENABLED_BASELINE;
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                        __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c") &&
                        __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  const bool has_avx3 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  if (has_avx2) targets |= HWY_AVX2;
  if (has_avx2 && has_avx3) targets |= HWY_AVX3;
#endif
  GetChosenTarget().Update(targets);
  return targets;
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

void* AllocateAlignedBytes(size_t size, AllocPtr /*allocator*/, void* /*opaque*/) {
  return std::aligned_alloc(HWY_ALIGNMENT, RoundUpTo(size, HWY_ALIGNMENT));
}

void FreeAlignedBytes(const void* memory, FreePtr /*deallocator*/, void* /*opaque*/) {
  std::free(const_cast<void*>(memory));
}

}  // namespace hwy
// NOLINTEND(misc-use-internal-linkage, readability-inconsistent-declaration-parameter-name)
