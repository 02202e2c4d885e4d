// The 16-bit and 8-bit float types, as storage with conversions.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/math/portable.h"

namespace tensorand {

struct Float16 {
  uint16_t bits;

  // Rounds to nearest, ties to even. `x` must not be NaN.
  TENSORAND_INLINE static Float16 From(float x) {
#ifdef __CUDA_ARCH__
    uint16_t rounded;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(x));
    return {rounded};
#else
    const auto all = BitCast<uint32_t>(x);
    const auto magnitude = static_cast<int32_t>(all & 0x7FFFFFFFU);
    // Adding one half lets the hardware round a subnormal result into the lowest bits.
    const int32_t subnormal = BitCast<int32_t>(BitCast<float>(magnitude) + 0.5F) - 0x3F000000;
    const int32_t normal = (magnitude - 0x38000000 + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
    const int32_t rounded = magnitude < 0x38800000 ? subnormal : normal;
    return {static_cast<uint16_t>(((all >> 16) & 0x8000U) | (rounded < 0x7C00 ? rounded : 0x7C00))};
#endif
  }

  TENSORAND_INLINE explicit operator float() const {
    const uint32_t shifted = (bits & 0x7FFFU) << 13;
    const uint32_t magnitude = shifted >= 0x0F800000U
                                   ? shifted | 0x7F800000U
                                   : BitCast<uint32_t>(BitCast<float>(shifted) * 0x1p112F);
    return BitCast<float>(magnitude | ((bits & 0x8000U) << 16));
  }
};

struct BFloat16 {
  uint16_t bits;

  // Rounds to nearest, ties to even. `x` must not be NaN.
  TENSORAND_INLINE static BFloat16 From(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t rounded;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded) : "f"(x));
    return {rounded};
#else
    const auto all = BitCast<uint32_t>(x);
    return {static_cast<uint16_t>((all + 0x7FFFU + ((all >> 16) & 1U)) >> 16)};
#endif
  }

  TENSORAND_INLINE explicit operator float() const { return BitCast<float>(uint32_t{bits} << 16); }
};

template <int kFractionBits>
struct Float8 {
  static constexpr int kShift = 23 - kFractionBits;
  static constexpr int32_t kRebias = (128 - (1 << (6 - kFractionBits))) << 23;

  uint8_t bits;

  // Rounds to nearest, ties to even. `x` must be within the finite range.
  TENSORAND_INLINE static Float8 From(float x) {
    const auto all = BitCast<uint32_t>(x);
    const auto magnitude = static_cast<int32_t>(all & 0x7FFFFFFFU);
    constexpr int32_t kLeastNormal = kRebias + (1 << 23);
    constexpr int32_t kRounder = kLeastNormal + (kShift << 23);
    const int32_t subnormal =
        BitCast<int32_t>(BitCast<float>(magnitude) + BitCast<float>(kRounder)) - kRounder;
    const int32_t normal =
        (magnitude - kRebias + (1 << (kShift - 1)) - 1 + ((magnitude >> kShift) & 1)) >> kShift;
    return {static_cast<uint8_t>(((all >> 24) & 0x80U) |
                                 (magnitude < kLeastNormal ? subnormal : normal))};
  }

  // Of a finite value.
  TENSORAND_INLINE explicit operator float() const {
    const float magnitude =
        BitCast<float>((bits & 0x7FU) << kShift) * BitCast<float>(kRebias + (127 << 23));
    return (bits & 0x80U) != 0 ? -magnitude : magnitude;
  }
};

using Float8E4M3Fn = Float8<3>;
using Float8E5M2 = Float8<2>;

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <typename T>
inline constexpr bool kIsNarrow =
    kIsHalf<T> || std::is_same_v<T, Float8E4M3Fn> || std::is_same_v<T, Float8E5M2>;

// The type in which values of T are computed.
template <typename T>
using Wide = std::conditional_t<kIsNarrow<T>, float, T>;

// Converts to T. A narrower float is reached through float.
template <typename T, typename From>
TENSORAND_INLINE T RoundTo(From x) {
  if constexpr (kIsNarrow<T>) {
    return T::From(static_cast<float>(x));
  } else {
    return static_cast<T>(x);
  }
}

}  // namespace tensorand
