#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>
#include <optional>

#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/backends/cuda/device/current_device.h"
#include "kernels/backends/cuda/dropout.h"
#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/word_source.cuh"
#include "kernels/distributions/dropout.h"

namespace tensorand::native {
namespace {

using MaskSource = WordSource<BernoulliSampler<uint8_t>>;
using MaskGroup = cuda::Group<MaskSource>;
constexpr unsigned kGroup = MaskSource::kGroup;
constexpr size_t kAlignment = 16;

// Calls make_body(source)(item) for each item, on the draw's GPU.
template <typename MakeBody>
absl::StatusOr<bool> Launch(const MaskDraw& draw, uint64_t items, const MakeBody& make_body) {
  if (draw.offset >= (uint64_t{1} << kOffsetBits) - 1) return false;
  const CurrentDevice current(draw.gpu);
  TENSORAND_RETURN_IF_ERROR(current.status());
  const DrawBits bits{PhiloxKey(draw.seed), draw.offset};
  const auto launch = [&]<typename S>([[maybe_unused]] const S& sampler) {
    if constexpr (std::is_same_v<WordSource<S>, MaskSource>) {
      return CudaStatus(cuda::LaunchForEach(make_body(MaskSource{sampler, bits}), items,
                                            static_cast<cudaStream_t>(draw.queue)));
    } else {
      return absl::InternalError("a mask of bools has another sampler");
    }
  };
  TENSORAND_RETURN_IF_ERROR(ChooseSampler(Dropout{draw.p}, {DType::kBool, 0, bits}, launch));
  return true;
}

// The runs of elements that are consecutive both in memory and in the whole mask.
struct PairedRuns {
  struct Dimension {
    uint64_t extent = 0;
    uint64_t in_memory = 0;
    uint64_t in_mask = 0;
    Divisor by_extent;
  };

  uint64_t count = 1;
  uint64_t length = 1;
  uint64_t first = 0;  // in the mask
  int rank = 0;
  std::array<Dimension, 8> dimensions;  // the innermost first
};

// Nothing if a group would straddle two runs.
std::optional<PairedRuns> RunsOf(const MaskDraw& draw, const Shape& strides) {
  if (draw.first % kGroup != 0) return std::nullopt;
  PairedRuns runs;
  runs.first = draw.first;
  for (size_t i = draw.shape.size(); i-- > 0;) {
    const auto extent = static_cast<uint64_t>(draw.shape[i]);
    const auto in_memory = static_cast<uint64_t>(strides[i]);
    const auto in_mask = static_cast<uint64_t>(draw.steps[i]);
    if (extent == 1) continue;
    if (extent == 0 || runs.rank == std::ssize(runs.dimensions)) return std::nullopt;
    if (runs.rank == 0 && in_memory == runs.length && in_mask == runs.length) {
      runs.length *= extent;
      continue;
    }
    if ((runs.length | in_memory | in_mask) % kGroup != 0) return std::nullopt;
    runs.dimensions[runs.rank++] = {extent, in_memory, in_mask, Divisor(extent)};
    runs.count *= extent;
  }
  return runs;
}

template <typename T>
struct Drop {
  struct alignas(kAlignment) Values {
    T values[kGroup];
  };

  MaskSource source;
  PairedRuns runs;
  Divisor by_groups;  // in a run
  float scale;
  const T* in;
  T* out;
  uint8_t* mask;

  // A product, as in PyTorch, so that a dropped infinity is not a number.
  __device__ T Scaled(T value, uint8_t kept) const {
    return static_cast<T>(static_cast<float>(kept) * static_cast<float>(value) * scale);
  }

  __device__ void operator()(uint64_t group) const {
    uint64_t run = by_groups.Divide(group);
    const uint64_t within = group * kGroup - run * runs.length;
    uint64_t place = within;
    uint64_t position = runs.first + within;
#pragma unroll 1
    for (int i = 0; i < runs.rank; ++i) {
      const PairedRuns::Dimension& dimension = runs.dimensions[i];
      const uint64_t outer = dimension.by_extent.Divide(run);
      const uint64_t index = run - outer * dimension.extent;
      place += index * dimension.in_memory;
      position += index * dimension.in_mask;
      run = outer;
    }
    MaskGroup kept;
    source(position / kGroup, kept.values);
    if (const uint64_t left = runs.length - within; left < kGroup) {
#pragma unroll
      for (unsigned i = 0; i < kGroup; ++i) {
        if (i >= left) return;
        out[place + i] = Scaled(in[place + i], kept.values[i]);
        mask[place + i] = kept.values[i];
      }
    }
    Values pack = *reinterpret_cast<const Values*>(in + place);
#pragma unroll
    for (unsigned i = 0; i < kGroup; ++i) pack.values[i] = Scaled(pack.values[i], kept.values[i]);
    *reinterpret_cast<Values*>(out + place) = pack;
    *reinterpret_cast<MaskGroup*>(mask + place) = kept;
  }
};

template <typename T>
absl::StatusOr<bool> Apply(const MaskDraw& draw, const DropoutTensors& tensors) {
  for (const void* address : {tensors.in, tensors.out, tensors.mask}) {
    if (address == nullptr || reinterpret_cast<uintptr_t>(address) % kAlignment != 0) return false;
  }
  const std::optional<PairedRuns> runs = RunsOf(draw, tensors.strides);
  if (!runs) return false;
  const uint64_t groups = (runs->length + kGroup - 1) / kGroup;
  return Launch(draw, runs->count * groups, [&](const MaskSource& source) {
    return Drop<T>{source,
                   *runs,
                   Divisor(groups),
                   static_cast<float>(1 / (1 - draw.p)),
                   static_cast<const T*>(tensors.in),
                   static_cast<T*>(tensors.out),
                   static_cast<uint8_t*>(tensors.mask)};
  });
}

struct PackWord {
  MaskSource source;
  AttentionBits bits;
  uint64_t first;
  uint64_t batch_step;
  uint64_t head_step;
  uint64_t query_step;
  uint64_t heads;
  uint64_t queries;
  uint64_t keys;
  uint64_t words = (keys + 31) / 32;  // for each query
  Divisor by_heads{heads};
  Divisor by_queries{queries};
  Divisor by_words{words};

  __device__ uint32_t BitsOf(uint64_t group) const {
    // The product gathers the lowest bit of each byte in its top byte.
    constexpr uint32_t kGather = 0x01020408;
    MaskGroup kept;
    source(group, kept.values);
    uint32_t halves[2];
    std::memcpy(halves, kept.values, sizeof halves);
    return (halves[0] + (halves[1] << 4)) * kGather >> 24;
  }

  __device__ void operator()(uint64_t item) const {
    const uint64_t row = by_queries.Divide(item);
    const uint64_t query = item - row * queries;
    const uint64_t head = by_words.Divide(row);
    const uint64_t key = 32 * (row - head * words);
    uint32_t word = 0;
    if (!bits.causal || key <= query) {
      const uint64_t sample = by_heads.Divide(head);
      const uint64_t position = first + sample * batch_step + (head - sample * heads) * head_step +
                                query * query_step + key;
      const uint64_t group = position / kGroup;
#pragma unroll
      for (unsigned i = 0; i < 32 / kGroup; ++i) word |= BitsOf(group + i) << kGroup * i;
      if (const unsigned skipped = position % kGroup; skipped != 0) {
        word = __funnelshift_r(word, BitsOf(group + 32 / kGroup), skipped);
      }
      if (keys - key < 32) word &= (1U << (keys - key)) - 1;
    }
    static_cast<uint32_t*>(bits.words)[item] = word;
  }
};

}  // namespace

absl::StatusOr<bool> ApplyDropout(const MaskDraw& draw, const DropoutTensors& tensors) {
  switch (tensors.dtype) {
    case DType::kFloat16:
      return Apply<__half>(draw, tensors);
    case DType::kBFloat16:
      return Apply<__nv_bfloat16>(draw, tensors);
    case DType::kFloat32:
      return Apply<float>(draw, tensors);
    default:
      return false;
  }
}

absl::StatusOr<bool> DrawAttentionBits(const MaskDraw& draw, const AttentionBits& bits) {
  const auto size = [&](size_t i) { return static_cast<uint64_t>(draw.shape.at(i)); };
  const auto step = [&](size_t i) { return static_cast<uint64_t>(draw.steps.at(i)); };
  const uint64_t items = size(0) * size(1) * size(2) * ((size(3) + 31) / 32);
  return Launch(draw, items, [&](const MaskSource& source) {
    return PackWord{source, bits, draw.first, step(0), step(1), step(2), size(1), size(2), size(3)};
  });
}

}  // namespace tensorand::native
