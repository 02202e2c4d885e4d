// Checks of parameters that several frameworks share.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/dispatch/stream.h"

namespace tensorand::frameworks {

// How many integers there are to choose from; 0 stands for 2^64.
inline uint64_t RangeOf(const RandInt& randint) {
  return absl::Int128Low64(randint.high - randint.low);
}

// Makes `recipe` begin at a framework's per-call seed, which is a C int.
absl::Status UseOpSeed(int64_t op_seed, Recipe& recipe);
absl::Status CheckOpSeeded(const Recipe& recipe);

// For a permutation that must be made whole.
absl::Status CheckPermutationSize(const Recipe& recipe, int64_t longest);

// For a stream that uses only 32 bits of its seed.
absl::Status SeedTooNarrowToFork(std::string_view stream);

absl::Status CheckIntBounds(const RandInt& randint, std::string_view framework);

// Where the dtype is computed in float, refuses bounds whose distance overflows that.
absl::Status CheckFloatWidth(const Uniform& uniform, DType dtype);
absl::Status TooWide(const Uniform& uniform, DType dtype);

}  // namespace tensorand::frameworks
