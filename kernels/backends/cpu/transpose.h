#pragma once

#include <cstddef>

namespace tensorand {

struct Transposition {
  size_t element_size;
  size_t rows;  // of the source, which is dense
  size_t columns;
  size_t target_pitch;  // in elements, from one of the target's rows to the next
  bool past_cache;      // The caller must then call FinishTransposing before others read.
};

void Transpose(const Transposition& shape, const std::byte* source, std::byte* target);
void FinishTransposing();

}  // namespace tensorand
