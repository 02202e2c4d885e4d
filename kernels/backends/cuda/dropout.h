// native's dropout mask, made in the form in which a model needs it.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::native {

// One draw of a bool Dropout{p}, with 0 < p < 1, and where it runs.
struct MaskDraw {
  int gpu = 0;
  void* queue = nullptr;
  uint64_t seed = 0;
  uint64_t offset = 0;
  double p = 0;
};

// Three tensors with one shape and the same strides, which count elements and leave no gaps.
struct DropoutTensors {
  DType dtype = DType::kFloat32;
  Shape shape;
  Shape strides;
  void* in = nullptr;
  void* out = nullptr;  // may be `in`
  void* mask = nullptr;
};

// Writes the mask and out = mask * in / (1 - p) in one pass. Returns false, with nothing done, past
// the stream's end, for float64, and unless the elements lie in aligned runs of eight.
absl::StatusOr<bool> ApplyDropout(const MaskDraw& draw, const DropoutTensors& tensors);

// The mask of a [head, query, key] tensor, as 32-bit words in the order [head, word, query]. Bit j
// of word w is key 32w + j.
struct AttentionBits {
  uint64_t heads = 0;
  uint64_t queries = 0;
  uint64_t keys = 0;
  bool causal = false;  // words whose keys all come after the query are zero
  void* words = nullptr;
};

// Returns false, with nothing done, past the stream's end.
absl::StatusOr<bool> DrawAttentionBits(const MaskDraw& draw, const AttentionBits& bits);

}  // namespace tensorand::native
