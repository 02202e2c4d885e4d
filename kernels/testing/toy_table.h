// A sampler for the tests of the drivers, whose values show which words they came from.
#pragma once

#include <cstdint>

#include "kernels/streams/engines/launch_rows.h"

namespace tensorand::test {

// The first word that is below p * 2^32, modulo n.
template <typename T>
struct ToySampler {
  using Parameters = Binomial;

  template <typename Engine>
  TENSORAND_INLINE static T Sample(Engine& engine, const Binomial& binomial) {
    uint32_t word = engine.Next();
    while (word * 0x1p-32 >= binomial.p) word = engine.Next();
    return static_cast<T>(word % binomial.n);
  }
};

// In int32 a thread makes one element, and in int64 five.
template <typename Backend>
frameworks::Table ToyTable() {
  return {
      frameworks::ThreadRow<Backend, ToySampler, int32_t>({.words = 12}),
      frameworks::ThreadRow<Backend, ToySampler, int64_t>(
          {.words = 20, .turns = 5, .block_threads = 96}),
  };
}

}  // namespace tensorand::test
