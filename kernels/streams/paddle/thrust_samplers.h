// What Paddle draws on a GPU when it is given an op seed: Thrust's distributions over minstd_rand,
// which each element skips ahead to its own 32-bit index.
#pragma once

#include <array>
#include <cstdint>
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

  // If `doubled`, each word serves two scalars.
  ThrustWords(uint32_t seed, bool doubled)
      : seed_(MinstdSeed(seed)), group_words_(doubled ? kGroup / 2 : kGroup) {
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

  TENSORAND_INLINE uint32_t Word(uint32_t before, int scalar) const {
    return MinstdProduct(before, steps_[scalar]) - 1;
  }

 private:
  uint32_t seed_;
  uint32_t group_words_;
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

using ThrustSampler =
    std::variant<ThrustUniform<BFloat16>, ThrustUniform<float>, ThrustUniform<double>,
                 ThrustNormal<Float16, false>, ThrustNormal<BFloat16, false>,
                 ThrustNormal<float, false>, ThrustNormal<double, false>,
                 ThrustNormal<Float16, true>, ThrustNormal<BFloat16, true>,
                 ThrustNormal<float, true>, ThrustNormal<double, true>>;

struct ThrustDraw {
  ThrustWords words;
  ThrustSampler sampler;
  uint64_t parts;
};

}  // namespace tensorand::frameworks
