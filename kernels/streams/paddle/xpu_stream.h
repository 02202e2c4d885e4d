// The rules of Paddle's XPU kernel, over the native stream: the vendor's own generator is not
// public, so these values are not the hardware's. A draw is the first native uniform whose seed is
// the draw's key. A complex one takes its real parts from the key and the rest from key + 1.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleXpu = "paddle-xpu";

// The native draw that has the values of a real uniform.
struct XpuRealDraw {
  Recipe native;
};

// A complex64 uniform whose two parts are native float32 uniforms, each with a key of its own.
struct XpuComplexDraw {
  std::array<PhiloxKey, 2> keys;
  native::UniformSampler<float> sampler;
};

XpuRealDraw XpuRealDrawOf(const Uniform& uniform, const Recipe& recipe);
XpuComplexDraw XpuComplexDrawOf(const Uniform& uniform, const Recipe& recipe);

std::unique_ptr<Kernel> MakeCpuKernel(const XpuRealDraw& draw);
std::unique_ptr<Kernel> MakeCpuKernel(const XpuComplexDraw& draw);

absl::Status CheckXpuUniform(const Recipe& recipe);

// A draw steps only to its key.
template <typename Backend>
Table PaddleXpuTable() {
  return {
      KernelRow<Backend, Uniform>({DType::kFloat16, DType::kBFloat16, DType::kFloat32},
                                  XpuRealDrawOf, CheckXpuUniform, AtMost<0>),
      KernelRow<Backend, Uniform>(DType::kComplex64, XpuComplexDrawOf, CheckXpuUniform, AtMost<0>),
  };
}

void RegisterPaddleXpu(Registry& registry);

}  // namespace tensorand::frameworks
