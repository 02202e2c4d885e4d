#include "kernels/tensor/operand_sums.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/operand_sums.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

// The finaliser of SplitMix64.
HWY_INLINE uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}

uint64_t Digest(const uint64_t* numbers, size_t count, uint64_t first) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += Mix(numbers[i] + Mix(first + i + 1));
  return sum;
}

// Doubles are in the order of these integers, and the reverse step is the same.
HWY_INLINE int64_t Ordered(int64_t bits, int64_t flipped) {
  return bits ^ ((bits >> 63) & flipped);
}

std::pair<uint64_t, uint64_t> Extremes(const uint64_t* numbers, size_t count, int64_t flipped) {
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (size_t i = 0; i < count; ++i) {
    const int64_t number = Ordered(static_cast<int64_t>(numbers[i]), flipped);
    least = number < least ? number : least;
    greatest = number > greatest ? number : greatest;
  }
  return {Ordered(least, flipped), Ordered(greatest, flipped)};
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

HWY_EXPORT(Digest);
HWY_EXPORT(Extremes);

uint64_t DigestOf(std::span<const uint64_t> numbers, uint64_t first) {
  return HWY_DYNAMIC_DISPATCH(Digest)(numbers.data(), numbers.size(), first);
}

std::pair<uint64_t, uint64_t> ExtremesOf(std::span<const uint64_t> numbers, bool integers) {
  return HWY_DYNAMIC_DISPATCH(Extremes)(numbers.data(), numbers.size(), integers ? 0 : INT64_MAX);
}

}  // namespace tensorand
#endif
