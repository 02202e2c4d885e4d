// What a sampler of the `native` stream is. One definition serves the CPU and the GPU, so it keeps
// to the operations of kernels/math. docs/native-stream.md says the same in prose.
//
// A draw's Philox blocks, laid end to end, form a row of Words. A word sampler turns each kArity
// words into as many Values:
//
//   struct Sampler {
//     using Value = float;
//     using Word = uint32_t;
//     static constexpr int kArity = 1;
//     TENSORAND_INLINE void operator()(const Word* words, Value* out) const;
//   };
//
// A position sampler has no Word, and maps a position straight to a value. element.h has
// the samplers that try again, or whose parameters vary by element.
#pragma once

#include <cstdint>

#include "kernels/math/elementary.h"
#include "kernels/math/half.h"
#include "kernels/math/philox.h"
#include "kernels/math/portable.h"
#include "kernels/tensor/dtype.h"

namespace tensorand::native {

inline constexpr int kOffsetBits = 48;
inline constexpr uint64_t kLastAttempt = 0xFFFF;

// The random bits of one draw.
struct DrawBits {
  PhiloxKey key;
  uint64_t offset = 0;

  TENSORAND_INLINE uint64_t HighCounter(uint64_t attempt) const {
    return offset | (attempt << kOffsetBits);
  }

  TENSORAND_INLINE PhiloxBlock Block(uint64_t number, uint64_t attempt = 0) const {
    return Philox(key, number, HighCounter(attempt));
  }

  // Further bits for one position alone; `attempt` counts from 1.
  TENSORAND_INLINE uint64_t Extra(uint64_t position, uint64_t attempt) const {
    const PhiloxBlock block = Block(position, attempt);
    return (uint64_t{block[1]} << 32) | block[0];
  }
};

// What a sampler is chosen for, beside its distribution's parameters.
struct SampledTensor {
  DType dtype;
  uint64_t elements;
  DrawBits bits;
  bool varying = false;      // some parameters are tensors, and their members mean nothing
  bool only_checks = false;  // the sampler will not be used
};

// A distribution that only frameworks' streams have leaves out kNativeDTypes and ChooseSampler.
template <typename D>
concept HasSampler = requires { D::kNativeDTypes; };

template <typename S>
concept WordSampler = requires { typename S::Word; };

// Undecided() tells the rare words for which Decide() must give the value instead, from the
// element's extra words.
template <typename S>
concept NeedsExtraWords = requires { &S::Undecided; };

// Its work comes in two halves, which a CPU does in two passes to have more of it in flight.
template <typename S>
concept HasTwoStages = requires { &S::Begin; };

// It gets a CPU loop of its own for long runs, with Philox inlined. That is up to a quarter faster,
// but slow to compile, so the rare samplers go without.
template <typename S>
concept IsCommon = S::kCommon;

// Uniform from -1 to 1, never 0, and negative if the word's top bit is set.
TENSORAND_INLINE float SignedUnit(uint32_t word) {
  return Fma(static_cast<float>(static_cast<int32_t>(word)), 0x1p-31F, 0x1p-32F);
}
TENSORAND_INLINE double SignedUnit(uint64_t word) {
  return CopySign(OpenUnitInterval(word << 1), BitCast<double>(word));
}

// Inverts the distribution function from its nearer end, so that both ends are fine-grained.
template <typename Word>
TENSORAND_INLINE auto StandardExponential(Word word) {
  using Real = decltype(SignedUnit(word));
  const Real half = SignedUnit(word) / 2;
  const Real survival = half < 0 ? -half : 1 - half;
  // What that subtraction rounded away is the whole of a very small value.
  const Real lost = half < 0 ? 0 : half - (1 - survival);
  return MinusLog(survival) + lost;
}

// No StandardExponential is above this.
constexpr double ExponentialReach(DType dtype) { return dtype == DType::kFloat64 ? 37.43 : 22.88; }

TENSORAND_INLINE float StandardNormal(uint32_t word) {
  const float u = SignedUnit(word);
  return CopySign(NormalQuantile(Abs(u) / 2), u);
}

TENSORAND_INLINE double StandardNormal(uint64_t word) {
  const double u = SignedUnit(word);
  return CopySign(NormalQuantile(Abs(u) / 2 - 0.5, Abs(u) / 2), u);
}

}  // namespace tensorand::native
