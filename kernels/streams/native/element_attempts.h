// Has vector_loop.h, so a source can include only one of the two.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "kernels/backends/cpu/list_zeros.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/streams/native/element_tile.h"

namespace tensorand::native {

// Runs an element sampler over a tile, and then over the fewer and fewer scalars that are left.
template <typename S>
class TileAttempts {
  using Method = typename S::Method;
  using Word = typename Method::Word;
  static constexpr size_t kWords = Method::kWords;
  static constexpr size_t kSize = ElementTile::kSize;

 public:
  using Value = typename Method::Value;

  TileAttempts(const S& sampler, const DrawBits& bits) : sampler_(sampler), bits_(bits) {}

  // The values last until the next call.
  const Value* Sample(const ElementTile& tile) { return Sample(tile, Read(tile, 0)); }

  // For a caller that has the first attempt's words, padding included.
  const Value* Sample(const ElementTile& tile, const Word* words) {
    Test<false>(tile, words, values_.data());
    Keep(tile, words, /*first=*/true);
    for (uint64_t attempt = 1; rest_.count > 0 && attempt <= kLastAttempt; ++attempt) {
      if constexpr (Decides<Method>) {
        Decide();
      } else {
        if constexpr (Settles<Method>) Retest<true>(words_.data());
        if (rest_.count > 0) Retest<false>(Read(rest_, attempt));
      }
    }
    return values_.data();
  }

 private:
  const Word* Read(const ElementTile& tile, uint64_t attempt) {
    return reinterpret_cast<const Word*>(ReadWords(bits_, attempt, tile, kWords * sizeof(Word),
                                                   MakesPairs<Method>,
                                                   reinterpret_cast<std::byte*>(words_.data())));
  }

  TENSORAND_INLINE static Arguments ArgumentsAt(const ElementTile& tile, size_t i) {
    Arguments arguments{};
    TENSORAND_UNROLL
    for (size_t k = 0; k != S::kArguments; ++k) arguments.bits[k] = tile.arguments[k][i];
    return arguments;
  }

  template <bool kSettle>
  void Test(const ElementTile& tile, const Word* words, Value* values) {
    VectorLoop<ElementTile::kPadding>(tile.padded(), [&tile, words, values, sampler = sampler_,
                                                      accepted = accepted_.data()](size_t i) {
      Attempt<Value> attempt;
      if constexpr (kSettle) {
        attempt = sampler(ArgumentsAt(tile, i)).Settle(words + i * kWords);
      } else {
        attempt = TryAt(sampler(ArgumentsAt(tile, i)), words + i * kWords, tile.positions[i]);
      }
      values[i] = attempt.value;
      accepted[i] = attempt.accepted ? 1 : 0;
    });
  }

  template <bool kSettle>
  void Retest(const Word* words) {
    Test<kSettle>(rest_, words, retried_.data());
    for (size_t i = 0; i < rest_.count; ++i) values_[places_[i]] = retried_[i];
    Keep(rest_, words, /*first=*/false);
  }

  // Leaves in rest_ those that were not accepted. Each moves down, so `tile` may be rest_ itself.
  void Keep(const ElementTile& tile, const Word* words, bool first) {
    const size_t count = ListZeros(accepted_.data(), tile.count, kept_.data());
    for (size_t i = 0; i < count; ++i) {
      const uint32_t from = kept_[i];
      places_[i] = first ? from : places_[from];
      rest_.positions[i] = tile.positions[from];
      for (size_t k = 0; k != S::kArguments; ++k) rest_.arguments[k][i] = tile.arguments[k][from];
      if constexpr (Settles<Method> || Decides<Method>) {
        std::memmove(&words_[i * kWords], words + from * kWords, kWords * sizeof(Word));
      }
    }
    rest_.count = count;
    rest_.consecutive = false;
    for (size_t i = count; i < rest_.padded(); ++i) {
      rest_.positions[i] = 0;
      for (size_t k = 0; k != S::kArguments; ++k) rest_.arguments[k][i] = rest_.arguments[k][0];
    }
  }

  void Decide() {
    VectorLoop(std::exchange(rest_.count, 0), [this](size_t i) {
      values_[places_[i]] =
          sampler_(ArgumentsAt(rest_, i)).Decide(&words_[i * kWords], bits_, rest_.positions[i]);
    });
  }

  const S& sampler_;
  const DrawBits& bits_;
  ElementTile rest_;
  alignas(64) std::array<Word, kSize * kWords + 256 / sizeof(Word)> words_;
  alignas(64) std::array<Value, kSize> values_;
  alignas(64) std::array<Value, kSize> retried_;
  // Narrow, so that the compiler works on twice as many values at once, and interleaves them.
  alignas(64) std::array<uint16_t, kSize> accepted_;
  alignas(64) std::array<uint32_t, kSize> kept_;
  alignas(64) std::array<uint32_t, kSize> places_;  // of rest_'s scalars, in the tile
};

}  // namespace tensorand::native
