// Triton's random numbers, which are those of PyTorch's compiled code on a GPU. A value depends on
// the seed and its index alone.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/math/philox.h"
#include "kernels/streams/engines/cuda_math.h"
#include "kernels/streams/triton/square_root.h"

namespace tensorand::frameworks::triton {

// The words of an element: one, and the pair that it belongs to.
struct Words {
  uint32_t first;
  uint32_t second;
  bool is_second;
};

struct Counters {
  TENSORAND_INLINE Words At(uint64_t position) const {
    const PhiloxBlock block = Philox(key, offset + (position >> shared_bits), 0);
    const uint32_t word = static_cast<uint32_t>(position) & ((1U << shared_bits) - 1);
    return {word < 2 ? block[0] : block[2], word < 2 ? block[1] : block[3], word % 2 == 1};
  }

  PhiloxKey key;
  uint64_t offset;
  uint32_t shared_bits;  // 2 where four elements share a counter, and otherwise 0
};

TENSORAND_INLINE float Fraction(uint32_t word) {
  const auto signed_word = static_cast<int32_t>(word);
  return static_cast<float>(signed_word < 0 ? ~signed_word : signed_word) * 0x1.fffffep-32F;
}

// CUDA's sinf and cosf, for an angle of up to a turn.
TENSORAND_INLINE SineCosine<float> SinCos(float radians) {
  const float quarters = (radians * 0x1.45f306p-1F + 0x1p23F) - 0x1p23F;  // to the nearest
  const float x = Fma(quarters, -0x1.84698ap-48F,
                      Fma(quarters, -0x1.4442dp-24F, Fma(quarters, -0x1.921fb4p+0F, radians)));
  const float square = x * x;
  const float odd = Polynomial(square, -0x1.9a82a6p-13F, 0x1.110bc8p-7F, -0x1.55555p-3F);
  const float even =
      Polynomial(square, 0x1.9758p-16F, -0x1.6c0fdap-10F, 0x1.555576p-5F, -0x1.fffffep-2F, 1.0F);
  const auto turned =
      Turned<float>({Fma(odd, square * x, x), even}, static_cast<int32_t>(quarters));
  return {turned.sine + 0.0F, turned.cosine + 0.0F};
}

// tl.rand
struct UniformSampler {
  using Value = float;

  TENSORAND_INLINE Value operator()(const Words& words) const {
    return Fraction(words.is_second ? words.second : words.first);
  }
};

// tl.randn
struct NormalSampler {
  using Value = float;

  TENSORAND_INLINE Value operator()(const Words& words) const {
    const float radius = FastRoot(-2 * CudaLog(Max(Fraction(words.first), 1e-7F)));
    const auto [sine, cosine] = SinCos(Fraction(words.second) * 0x1.921fb6p+2F);
    return radius * (words.is_second ? sine : cosine);
  }
};

// Inductor's randint64
struct RandIntSampler {
  using Value = uint64_t;

  TENSORAND_INLINE Value operator()(const Words& words) const {
    return low + (uint64_t{words.second} << 32 | words.first) % range;
  }

  uint64_t low;
  uint64_t range;
};

struct Draw {
  Counters counters;
  std::variant<UniformSampler, NormalSampler, RandIntSampler> sampler;
};

}  // namespace tensorand::frameworks::triton
