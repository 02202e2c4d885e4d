// Runs the methods of kernels/distributions/support/element.h.
#pragma once

#include <cstring>

#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/distributions/support/element.h"

namespace tensorand::cuda {

// The words of one attempt.
template <typename M>
__device__ __forceinline__ void ReadWords(const native::DrawBits& bits, uint64_t position,
                                          uint64_t attempt, typename M::Word* words) {
  using Place = native::WordPlace<M>;
  const Place place(position);
  PhiloxBlock blocks[Place::kBlocks];
#pragma unroll
  for (uint64_t i = 0; i < Place::kBlocks; ++i) blocks[i] = bits.Block(place.block + i, attempt);
  // An index that is not a constant would move the block out of the registers.
  const uint64_t skipped = place.word * sizeof(typename M::Word);
  PhiloxBlock& block = blocks[0];
  if ((skipped & 8U) != 0) block = {block[2], block[3]};
  if ((skipped & 4U) != 0) block[0] = block[1];
  if ((skipped & 2U) != 0) block[0] >>= 16;
  memcpy(words, blocks, Place::kBytes);
}

template <typename M>
__device__ __forceinline__ native::Attempt<typename M::Value> MakeAttempt(
    const M& method, const native::DrawBits& bits, uint64_t position, uint32_t attempt) {
  typename M::Word words[M::kWords];
  ReadWords<M>(bits, position, attempt, words);
  const auto tried = native::TryAt(method, words, position);
  if (tried.accepted || attempt == native::kLastAttempt) return {tried.value};
  if constexpr (native::Decides<M>) return {method.Decide(words, bits, position)};
  if constexpr (native::Settles<M>) return method.Settle(words);
  return tried;
}

template <typename M>
__device__ typename M::Value Sample(const M& method, const native::DrawBits& bits,
                                    uint64_t position) {
  for (uint32_t attempt = 0;; ++attempt) {
    const auto tried = MakeAttempt(method, bits, position, attempt);
    if (tried.accepted) return tried.value;
  }
}

// Scalars of a dtype that is known only at run time.
struct Output {
  template <typename Value>
  __device__ void Store(uint64_t place, Value value) const {
    type.Visit<Value>(
        [&]<typename T>(T) { reinterpret_cast<T*>(data)[place] = RoundTo<T>(value); });
  }

  native::OutputType type;
  std::byte* data;
};

}  // namespace tensorand::cuda
