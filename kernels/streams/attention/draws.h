// The rows of torch-cuda for the masks of fused attention.
#pragma once

#include "kernels/streams/attention/masks.h"
#include "kernels/streams/engines/launch_rows.h"

namespace tensorand::frameworks::attention {

Launched<Mask> MaskOf(const FlashAttentionDropout& dropout, const Recipe& recipe);
Launched<Mask> MaskOf(const EfficientAttentionDropout& dropout, const Recipe& recipe);
Launched<Mask> MaskOf(const CudnnAttentionDropout& dropout, const Recipe& recipe);

absl::Status CheckMask(const Recipe& recipe);

template <typename Backend, typename D>
TableRow MaskRow() {
  return LaunchRow<Backend, D>(DType::kBool, MaskOf, CheckMask);
}

}  // namespace tensorand::frameworks::attention
