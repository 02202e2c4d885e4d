// What Paddle draws on a GPU when it is given an op seed, and its truncated normal: Thrust's
// distributions over minstd_rand, which each element skips ahead to its own 32-bit index.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>
#include <variant>

#include "kernels/math/elementary.h"
#include "kernels/streams/engines/cuda_math.h"
#include "kernels/streams/engines/minstd.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks {

// Gives the words of any group of consecutive scalars. Each is the engine's output less one.
class ThrustWords {
 public:
  static constexpr int kGroup = 8;

  // If `doubled`, each word serves two scalars. Otherwise the first scalar may have any index.
  ThrustWords(uint32_t seed, bool doubled, uint32_t first = 0)
      : group_words_(doubled ? kGroup / 2 : kGroup), last_unwrapped_(~first) {
    constexpr uint32_t kMultiplier = 48271;
    uint32_t power = 1;
    for (int i = 0; i < kGroup; ++i) {
      if (!doubled || i % 2 == 0) power = MinstdProduct(power, kMultiplier);
      steps_[i] = power;
    }
    power = kMultiplier;
    for (uint32_t& square : squares_) {
      square = power;
      power = MinstdProduct(power, power);
    }
    seed_ = Skipped(MinstdSeed(seed), first);
    // 2^32 is 4 more than a multiple of the period.
    wrap_ = Skipped(1, kMinstdModulus - 1 - 4);
  }

  // The engine just before a group.
  TENSORAND_INLINE uint32_t Before(uint64_t group) const {
    const uint32_t index = static_cast<uint32_t>(group) * group_words_;
    uint32_t engine = seed_;
#ifdef __CUDA_ARCH__
    for (uint32_t bits = index; bits != 0; bits &= bits - 1) {
      engine = MinstdProduct(engine, squares_[__ffs(bits) - 1]);
    }
#else
    [&]<int... kBit>(std::integer_sequence<int, kBit...>) {
      ((engine = MinstdProduct(engine, (index & (4U << kBit)) != 0 ? squares_[kBit + 2] : 1)), ...);
    }(std::make_integer_sequence<int, 30>());
#endif
    return engine;
  }

  TENSORAND_INLINE uint32_t Word(uint64_t group, uint32_t before, int scalar) const {
    const bool wrapped = static_cast<uint32_t>(group) * kGroup + scalar > last_unwrapped_;
    return MinstdProduct(wrapped ? MinstdProduct(before, wrap_) : before, steps_[scalar]) - 1;
  }

 private:
  uint32_t Skipped(uint32_t engine, uint32_t words) const {
    for (size_t bit = 0; bit < squares_.size(); ++bit) {
      if ((words >> bit & 1U) != 0) engine = MinstdProduct(engine, squares_[bit]);
    }
    return engine;
  }

  uint32_t seed_;
  uint32_t group_words_;
  uint32_t last_unwrapped_;  // after this scalar, the index begins again at 0
  uint32_t wrap_;            // goes back by 2^32 words
  std::array<uint32_t, kGroup> steps_{};
  std::array<uint32_t, 32> squares_{};  // the multiplier to the powers of two
};

inline constexpr uint32_t kLargestThrustWord = kMinstdModulus - 2;

template <typename T>
struct ThrustUniform {
  using Value = T;
  using Real = Wide<T>;

  Real low;
  Real width;

  TENSORAND_INLINE Value operator()(uint32_t word) const {
    const Real fraction =
        Rounded<T>(static_cast<int32_t>(word)) / static_cast<Real>(kLargestThrustWord + 1);
    if constexpr (kIsHalf<T>) {
      return RoundTo<T>(Rounded<T>(fraction * width) + low);
    } else {
      return Fma(fraction, width, low);
    }
  }
};

// The inverse of the distribution function, from the nearer tail.
template <typename T, bool kHardware>
struct ThrustNormal {
  using Value = T;
  using Real = Wide<T>;

  Real mean;
  Real std;

  TENSORAND_INLINE Value operator()(uint32_t word) const {
    constexpr auto kStep = static_cast<Real>(1.0 / kLargestThrustWord);
    const bool upper = word > kLargestThrustWord / 2;
    const auto steps = static_cast<int32_t>(upper ? kLargestThrustWord - word : word);
    const Real tail = Fma(static_cast<Real>(steps), kStep, kStep / 2);
    const Real scale = upper ? std : -std;
    if constexpr (kHardware) {
      return RoundTo<T>(Fma(scale * std::numbers::sqrt2_v<Real>, CudaErfcInverse(2 * tail), mean));
    } else {
      const auto distance = static_cast<Real>(-NormalQuantile(double{tail} - 0.5, tail));
      return RoundTo<T>(Fma(scale, distance, mean));
    }
  }
};

// erfinvf, for |x| <= 1.
TENSORAND_INLINE float CudaErfInverse(float x) {
  if (Abs(x) == 1) return x * std::numeric_limits<float>::infinity();
  const float depth = -CudaFastLog2(Fma(x, -x, 1.0F));
  if (depth <= 8.2F) {
    return x * Polynomial(depth, -0x1.14c6ep-32F, 0x1.43ec8ap-27F, -0x1.02dfb4p-23F,
                          0x1.d1f08cp-23F, 0x1.0e8554p-17F, -0x1.09b69ap-15F, -0x1.95fd42p-11F,
                          0x1.6b804ep-8F, 0x1.495c1ep-3F, 0x1.c5bf88p-1F);
  }
  const float r = CudaFastInverseRoot(depth);
  return CopySign(1 / r *
                      Polynomial(r, -0x1.2e0942p-1F, -0x1.53754ap-1F, 0x1.98d5b8p+0F,
                                 -0x1.59b5dap-1F, -0x1.860a6ep-4F, 0x1.abb372p-1F),
                  x);
}

// The inverse of the distribution function, which is only a float's in every dtype.
template <typename T>
struct ThrustTruncatedNormal {
  using Value = T;
  using Real = Wide<T>;

  ThrustUniform<Real> mass;  // below the value
  Real mean;
  Real std;
  Real low;
  Real high;

  TENSORAND_INLINE Value operator()(uint32_t word) const {
    const double z = std::numbers::sqrt2 * CudaErfInverse(static_cast<float>(2 * mass(word) - 1));
    const auto x = static_cast<Real>(Fma(z, double{std}, double{mean}));
    return RoundTo<T>(Min(high, Max(low, x)));
  }
};

using ThrustSampler = std::variant<
    ThrustUniform<BFloat16>, ThrustUniform<float>, ThrustUniform<double>,
    ThrustNormal<Float16, false>, ThrustNormal<BFloat16, false>, ThrustNormal<float, false>,
    ThrustNormal<double, false>, ThrustNormal<Float16, true>, ThrustNormal<BFloat16, true>,
    ThrustNormal<float, true>, ThrustNormal<double, true>, ThrustTruncatedNormal<BFloat16>,
    ThrustTruncatedNormal<float>, ThrustTruncatedNormal<double>>;

struct ThrustDraw {
  ThrustWords words;
  ThrustSampler sampler;
  uint64_t parts;
};

}  // namespace tensorand::frameworks
