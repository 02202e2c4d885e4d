#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/distributions/dropout.h"

namespace tensorand {

enum class AttentionKernel : uint8_t { kFlash, kEfficient, kCudnn };

// The mask that one of PyTorch's fused attention kernels lays over its weights: 0 with probability
// p, otherwise 1. The last two dimensions are the queries and the keys.
template <AttentionKernel kKernel>
struct AttentionDropout {
  static constexpr std::string_view kName =
      kKernel == AttentionKernel::kFlash       ? "flash-attention-dropout"
      : kKernel == AttentionKernel::kEfficient ? "efficient-attention-dropout"
                                               : "cudnn-attention-dropout";
  static constexpr DType kDefaultDType = DType::kBool;
  static constexpr std::array kNativeDTypes = {DType::kBool};

  double p = 0.5;

  static constexpr auto Parameters() {
    return std::tuple{Setting("p", &AttentionDropout::p, "The probability of a zero")};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    return Dropout{p}.Check(dtype, elements);
  }
};

using FlashAttentionDropout = AttentionDropout<AttentionKernel::kFlash>;
using EfficientAttentionDropout = AttentionDropout<AttentionKernel::kEfficient>;
using CudnnAttentionDropout = AttentionDropout<AttentionKernel::kCudnn>;

namespace native {

template <AttentionKernel kKernel, typename Use>
absl::Status ChooseSampler(const AttentionDropout<kKernel>& dropout, const SampledTensor& tensor,
                           const Use& use) {
  return ChooseSampler(Dropout{dropout.p}, tensor, use);
}

}  // namespace native
}  // namespace tensorand
