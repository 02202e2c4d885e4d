// The rules of Paddle's XPU kernel, over the native stream: the vendor's own generator is not
// public, so these values are not the hardware's. A draw is the first native uniform whose seed is
// the draw's key. A complex one takes its real parts from the key and the rest from key + 1.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleXpu = "paddle-xpu";
inline constexpr std::array kPaddleXpuDTypes = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                                DType::kComplex64};

// A valid recipe's op seed, or else the next word of its generator.
uint64_t PaddleXpuKey(const Recipe& recipe);

// The native draw that has the values of a valid, real recipe.
Recipe PaddleXpuAsNative(const Recipe& recipe);

// A complex64 uniform whose two parts are native float32 uniforms, each with a key of its own.
struct XpuComplexDraw {
  std::array<PhiloxKey, 2> keys;
  native::UniformSampler<float> sampler;
};

XpuComplexDraw PaddleXpuComplexDraw(const Recipe& recipe);

void RegisterPaddleXpu(Registry& registry);

}  // namespace tensorand::frameworks
