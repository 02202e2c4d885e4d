// A source for fill.cuh that runs one of native's word samplers.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "kernels/distributions/bernoulli.h"
#include "kernels/distributions/randint.h"

namespace tensorand::native {

// Word by word, a mask's comparisons cost more than its Philox block. So the top 15 bits of two
// words are compared at once, by subtracting under a spare bit. False if that leaves one undecided.
__device__ __forceinline__ bool CompareInPairs(const BernoulliSampler<uint8_t>& sampler,
                                               const PhiloxBlock& block, uint8_t* out) {
  constexpr uint32_t kEachHalf = 0x00010001;
  constexpr uint32_t kEachByte = 0x01010101;
  constexpr uint32_t kOddBytes = 0x7531;
  const uint32_t p = (sampler.p_high >> 1) * kEachHalf;
  uint32_t values[2];
  uint32_t ties = 0;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const uint32_t first = (block[2 * i] >> 1 | kEachHalf << 15) - p;
    const uint32_t second = (block[2 * i + 1] >> 1 | kEachHalf << 15) - p;
    const uint32_t at_least = __byte_perm(first, second, kOddBytes);
    ties |= at_least ^ __byte_perm(first - kEachHalf, second - kEachHalf, kOddBytes);
    values[i] = (~at_least >> 7 & kEachByte) * sampler.one;
  }
  std::memcpy(out, values, sizeof values);
  return (ties & kEachByte << 7) == 0;
}

// Multiplying is the limit here, and the compiler would multiply again for each half of a product.
// False if that leaves a value undecided.
__device__ __forceinline__ bool MultiplyOnce(const RandIntSampler<uint32_t, uint32_t>& sampler,
                                             const PhiloxBlock& block, uint32_t* out) {
  bool decided = sampler.range != 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    uint32_t rest = 0;
    uint32_t step = 0;
    asm("{ .reg .b64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
        : "=r"(rest), "=r"(step)
        : "r"(block[i]), "r"(sampler.range));
    out[i] = static_cast<uint32_t>(sampler.low) + step;
    decided &= rest >= sampler.threshold;
  }
  return decided;
}

// A group is one Philox block, or the part of one that gives 16 bytes. Computing a block twice is
// quicker than storing more, because neighbouring threads' stores would no longer be adjacent.
template <typename S>
struct WordSource {
  using Value = typename S::Value;
  using Word = typename S::Word;
  static constexpr int kGroup = sizeof(PhiloxBlock) / std::max(sizeof(Word), sizeof(Value));
  static constexpr int kParts = sizeof(PhiloxBlock) / sizeof(Word) / kGroup;

  S sampler;
  DrawBits bits;

  __device__ static Word WordIn(const PhiloxBlock& block, int i) {
    if constexpr (sizeof(Word) == 2) {
      return static_cast<Word>(block[i / 2] >> (16 * (i % 2)));
    } else if constexpr (sizeof(Word) == 4) {
      return block[i];
    } else {
      return (uint64_t{block[2 * i + 1]} << 32) | block[2 * i];
    }
  }

  // Out of line, so that the rare path adds no registers or code to the common one.
  __device__ __noinline__ Value Decide(Word word, uint64_t position) const
    requires NeedsExtraWords<S>
  {
    return sampler.Decide(word, bits, position);
  }

  __device__ __forceinline__ void operator()(uint64_t group, Value* out) const {
    PhiloxBlock block = bits.Block(group / kParts);
    if constexpr (std::is_same_v<S, BernoulliSampler<uint8_t>>) {
      if (CompareInPairs(sampler, block, out)) return;
    } else if constexpr (std::is_same_v<S, RandIntSampler<uint32_t, uint32_t>>) {
      if (MultiplyOnce(sampler, block, out)) return;
    }
    // Moves this group's part to the front.
    if (kParts > 1 && group % kParts >= kParts / 2) block = {block[2], block[3]};
    if (kParts > 2 && group % 2 == 1) block[0] = block[1];
    Word words[kGroup];
#pragma unroll
    for (int i = 0; i < kGroup; ++i) words[i] = WordIn(block, i);
#pragma unroll
    for (int i = 0; i < kGroup; i += S::kArity) sampler(words + i, out + i);
    if constexpr (NeedsExtraWords<S>) {
      bool undecided = false;
#pragma unroll
      for (int i = 0; i < kGroup; ++i) undecided |= sampler.Undecided(words[i]);
      if (!undecided) return;
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        if (sampler.Undecided(words[i])) out[i] = Decide(words[i], group * kGroup + i);
      }
    }
  }
};

}  // namespace tensorand::native
