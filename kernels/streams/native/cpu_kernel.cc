// The loops here are plain C++ over the shared samplers. Highway compiles this file once for each
// instruction set, and the compiler vectorises them for it.
#include "kernels/streams/native/cpu_kernel.h"

#include <array>
#include <cstring>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "kernels/backends/cpu/group_kernel.h"
#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/streams/native/choose_sampler.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/streams/native/cpu_kernel.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/backends/cpu/philox-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::native::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = tensorand::HWY_NAMESPACE;

template <size_t kBytes>
HWY_INLINE void Store(const void* values, std::byte* out, bool streamed) {
  constexpr size_t kLine = 64;
  constexpr size_t kPrefetchDistance = 2048;
  const hn::CappedTag<uint8_t, kLine> tag;
  const auto* from = static_cast<const uint8_t*>(values);
  auto* to = reinterpret_cast<uint8_t*>(out);
  if (streamed) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kBytes; i += hn::Lanes(tag))
      hn::Stream(hn::Load(tag, from + i), tag, to + i);
    return;
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kBytes; i += hn::Lanes(tag)) {
    if (i % kLine == 0) __builtin_prefetch(to + i + kPrefetchDistance);
    hn::StoreU(hn::Load(tag, from + i), tag, to + i);
  }
}

template <typename S>
class WordKernel final : public GroupKernel {
  using Word = typename S::Word;
  using Value = typename S::Value;
  static constexpr size_t kGroup = sizeof(PhiloxBlock) / sizeof(Word);
  static_assert(kGroup * sizeof(Value) <= kMaxGroupBytes);

 public:
  WordKernel(const S& sampler, const DrawBits& bits, uint64_t parts)
      : GroupKernel({kGroup, sizeof(Value), parts}), sampler_(sampler), bits_(bits) {}

 private:
  // Groups in a batch: few enough that the CPU overlaps one batch's stores with the next one's
  // arithmetic. Loops of a fixed length also compile to a fraction of the code.
  static constexpr size_t kBatch = 32;
  static constexpr size_t kWords = kBatch * kGroup;
  static_assert(kTileGroups % kBatch == 0);

  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    alignas(64) std::array<Word, kTileGroups * kGroup> words;
    PhiloxBlocks(bits_.key, numbers, bits_.offset, hwy::RoundUpTo(count, kBatch), words.data());
    const S sampler = sampler_;
    for (size_t done = 0; done < count; done += kBatch) {
      alignas(64) std::array<Value, kWords> surplus;
      Value* target = reinterpret_cast<Value*>(out) + done * kGroup;
      Value* values = done + kBatch <= count ? target : surplus.data();
      if (!Sample(sampler, &words[done * kGroup], values)) [[unlikely]] {
        Decide(&words[done * kGroup], [=](size_t i) { return numbers[done + i]; }, values);
      }
      if (values != target) std::memcpy(target, values, (count - done) * kGroup * sizeof(Value));
    }
  }

  uint64_t WriteBulk(uint64_t first, uint64_t count, std::byte* out, bool streamed) const override {
    if (!IsCommon<S> || HWY_MAX_BYTES < 32) return 0;
    const S sampler = sampler_;
    simd::ConsecutiveCounters counters(bits_.key, first, bits_.offset);
    uint64_t done = 0;
    for (; done + kBatch <= count; done += kBatch) {
      alignas(64) std::array<Word, kWords> words;
      alignas(64) std::array<Value, kWords> values;
#pragma GCC unroll 1
      for (size_t i = 0; i < kBatch; i += simd::kInFlight * hn::Lanes(simd::Tag())) {
        simd::PhiloxStep<simd::kInFlight>(bits_.key, counters, &words[i * kGroup]);
      }
      if (!Sample(sampler, words.data(), values.data())) [[unlikely]] {
        Decide(words.data(), [=](size_t i) { return first + done + i; }, values.data());
      }
      Store<sizeof values>(values.data(), out, streamed);
      out += sizeof values;
    }
    return done;
  }

  // One batch; false if a word is undecided. `sampler` must be a local copy: that cannot alias the
  // values, so its constants stay in registers.
  HWY_INLINE static bool Sample(const S& sampler, const Word* words, Value* HWY_RESTRICT values) {
    Word undecided = 0;
    if constexpr (HasTwoStages<S>) {
      alignas(64) std::array<typename S::Real, kWords / S::kArity> begun;
      for (size_t i = 0; i < begun.size(); ++i) begun[i] = S::Begin(&words[i * S::kArity]);
      for (size_t i = 0; i < begun.size(); ++i) {
        sampler.Finish(&words[i * S::kArity], begun[i], &values[i * S::kArity]);
      }
    } else {
      for (size_t i = 0; i < kWords; i += S::kArity) {
        sampler(&words[i], &values[i]);
        if constexpr (NeedsExtraWords<S>) undecided |= sampler.Undecided(words[i]) ? 1 : 0;
      }
    }
    return undecided == 0;
  }

  HWY_NOINLINE void Decide(const Word* words, absl::FunctionRef<uint64_t(size_t)> number_of_group,
                           Value* values) const {
    if constexpr (NeedsExtraWords<S>) {
      for (size_t i = 0; i < kWords; ++i) {
        if (!sampler_.Undecided(words[i])) continue;
        const uint64_t position = number_of_group(i / kGroup) * kGroup + i % kGroup;
        values[i] = sampler_.Decide(words[i], bits_, position);
      }
    }
  }

  S sampler_;
  DrawBits bits_;
};

template <typename S>
class PositionKernel final : public GroupKernel {
  using Value = typename S::Value;

 public:
  PositionKernel(const S& sampler, const DrawBits& /*bits*/, uint64_t /*parts*/)
      : GroupKernel({1, sizeof(Value)}), sampler_(sampler) {}

 private:
  void Compute(const uint64_t* numbers, size_t count, std::byte* out) const override {
    auto* HWY_RESTRICT values = reinterpret_cast<Value*>(out);
    const S sampler = sampler_;
    if constexpr (requires { sampler.template Many<kTileGroups>(numbers, count, values); }) {
      sampler.template Many<kTileGroups>(numbers, count, values);
    } else {
      for (size_t i = 0; i < count; ++i) values[i] = sampler(numbers[i]);
    }
  }

  S sampler_;
};

template <typename S>
using SamplerKernel = std::conditional_t<WordSampler<S>, WordKernel<S>, PositionKernel<S>>;

std::unique_ptr<Kernel> MakeForTarget(const Recipe& recipe) {
  return MakeSamplerKernel(recipe, PlainKernelMaker<SamplerKernel>{recipe});
}

}  // namespace
}  // namespace tensorand::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand::native {

HWY_EXPORT(MakeForTarget);

std::unique_ptr<Kernel> MakeCpuKernel(const Recipe& recipe) {
  return HWY_DYNAMIC_DISPATCH(MakeForTarget)(recipe);
}

}  // namespace tensorand::native
#endif
