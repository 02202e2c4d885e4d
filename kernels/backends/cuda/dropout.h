// native's dropout mask, made in the form in which a model needs it.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::native {

// A box of one draw of a bool Dropout{p}, with 0 < p < 1, and where it runs.
struct MaskDraw {
  int gpu = 0;
  void* queue = nullptr;
  uint64_t seed = 0;
  uint64_t offset = 0;
  double p = 0;
  Shape shape;         // of the box
  uint64_t first = 0;  // the position of its first element in the whole mask
  Shape steps;         // the whole mask's row-major strides
};

// Three tensors with the box's shape and the same strides, which count elements.
struct DropoutTensors {
  DType dtype = DType::kFloat32;
  Shape strides;
  void* in = nullptr;
  void* out = nullptr;  // may be `in`
  void* mask = nullptr;
};

// Writes the mask and out = mask * in / (1 - p) in one pass. Returns false, with nothing done, past
// the stream's end, for float64, and unless the elements lie in aligned runs of eight.
absl::StatusOr<bool> ApplyDropout(const MaskDraw& draw, const DropoutTensors& tensors);

// A box of the shape [batch, head, query, key], as 32-bit words in the order
// [batch, head, word, query]. Bit j of word w is key 32w + j.
struct AttentionBits {
  bool causal = false;  // words whose keys all come after the query are zero
  void* words = nullptr;
};

// Returns false, with nothing done, past the stream's end.
absl::StatusOr<bool> DrawAttentionBits(const MaskDraw& draw, const AttentionBits& bits);

}  // namespace tensorand::native
