#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/triton/samplers.h"

namespace tensorand::frameworks::triton {

// tl.rand and tl.randn take a counter for each element, and tl.rand4x and tl.randn4x one for four.
inline constexpr std::string_view kFourfoldName = "triton-4x";
inline constexpr std::array<std::string_view, 2> kNames = {"triton", kFourfoldName};

Launched<Draw> DrawOf(const Uniform& uniform, const Recipe& recipe);
Launched<Draw> DrawOf(const Normal& normal, const Recipe& recipe);
Launched<Draw> DrawOf(const RandInt& randint, const Recipe& recipe);

absl::Status CheckUniform(const Uniform& uniform, DType dtype);
absl::Status CheckNormal(const Normal& normal, DType dtype);
absl::Status CheckRandInt(const RandInt& randint, DType dtype);

std::unique_ptr<Kernel> MakeCpuKernel(const Draw& draw);

// Of both streams.
template <typename Backend>
Table TritonTable() {
  return {
      LaunchRow<Backend, Uniform>(DType::kFloat32, DrawOf, CheckUniform),
      LaunchRow<Backend, Normal>(DType::kFloat32, DrawOf, CheckNormal),
      LaunchRow<Backend, RandInt>(DType::kInt64, DrawOf, CheckRandInt),
  };
}

void Register(Registry& registry);

}  // namespace tensorand::frameworks::triton
