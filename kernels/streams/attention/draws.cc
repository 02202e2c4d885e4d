#include "kernels/streams/attention/draws.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/numbers.h"
#include "kernels/base/errors.h"

namespace tensorand::frameworks::attention {
namespace {

// Whether the stream's release is older than 2.`minor`.
bool IsBefore(const Recipe& recipe, int minor) {
  const std::string_view release = recipe.start.stream.release;
  int own = 0;
  return release.starts_with("2.") && absl::SimpleAtoi(release.substr(2), &own) && own < minor;
}

// A dimension that is missing has the size 1. So has any of an empty tensor, to be divided by.
MaskFrame FrameOf(const Recipe& recipe) {
  const Shape& shape = recipe.tensor.shape;
  const auto size = [&](size_t from_end) -> uint64_t {
    return from_end <= shape.size() && ElementCount(shape) > 0 ? shape[shape.size() - from_end] : 1;
  };
  return {recipe.start.seed, recipe.start.position.offset, size(2), size(1)};
}

// A kernel with no dropout leaves the generator alone.
uint64_t OffsetAfter(const Recipe& recipe, double p, uint64_t words) {
  return recipe.start.position.offset + (p > 0 ? (words + 3) / 4 * 4 : 0);
}

}  // namespace

Launched<Mask> MaskOf(const FlashAttentionDropout& dropout, const Recipe& recipe) {
  const MaskFrame frame = FrameOf(recipe);
  const double kept = 1 - static_cast<float>(dropout.p);
  const uint64_t heads = frame.by_head.Divide(ElementCount(recipe.tensor.shape));
  return {FlashMask{frame, static_cast<uint32_t>(kept * 255)},
          OffsetAfter(recipe, dropout.p, 32 * heads)};
}

Launched<Mask> MaskOf(const EfficientAttentionDropout& dropout, const Recipe& recipe) {
  const uint64_t start_bits = IsBefore(recipe, 14) ? UINT32_MAX : UINT64_MAX;
  return {EfficientMask{FrameOf(recipe), static_cast<float>(dropout.p), start_bits},
          OffsetAfter(recipe, dropout.p, ElementCount(recipe.tensor.shape))};
}

Launched<Mask> MaskOf(const CudnnAttentionDropout& dropout, const Recipe& recipe) {
  const double kept = 1 - static_cast<float>(dropout.p);
  return {CudnnMask{FrameOf(recipe), static_cast<uint32_t>(kept * 65536)},
          OffsetAfter(recipe, dropout.p, ElementCount(recipe.tensor.shape))};
}

absl::Status CheckMask(const Recipe& recipe) {
  const Distribution& distribution = recipe.tensor.distribution;
  const MaskFrame frame = FrameOf(recipe);
  if (std::holds_alternative<EfficientAttentionDropout>(distribution)) {
    if (frame.queries * frame.keys <= uint64_t{1} << 32 || !IsBefore(recipe, 13)) {
      return absl::OkStatus();
    }
    return InvalidField("shape", "before PyTorch 2.13, a head of more than 2^32 weights has one ",
                        "mask in the forward pass and another in the backward pass");
  }
  if (std::max(frame.queries, frame.keys) > INT32_MAX) {
    return InvalidField("shape", "the kernel takes at most ", INT32_MAX, " queries and keys");
  }
  const auto* flash = std::get_if<FlashAttentionDropout>(&distribution);
  const double p = flash != nullptr ? flash->p : std::get<CudnnAttentionDropout>(distribution).p;
  if (static_cast<float>(p) < 1) return absl::OkStatus();
  return InvalidField("p", "must be below 1, since this kernel always keeps some weights");
}

}  // namespace tensorand::frameworks::attention
