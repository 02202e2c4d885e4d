// How Paddle's CPU kernels turn the generator's words into fractions: as libstdc++ does, with one
// word for a float or a double alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "kernels/math/portable.h"
#include "kernels/streams/engines/best_target.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/engines/twister.h"

namespace tensorand::frameworks {

// word / 2^64, rounded to nearest and then kept below 1.
template <typename Real>
TENSORAND_INLINE Real PaddleFraction(uint64_t word) {
  if constexpr (std::is_same_v<Real, float>) {
    // AVX2 cannot convert 64-bit integers. Bits that a double would lose are gathered into one, so
    // that the way through double rounds only once.
    constexpr uint64_t kLost = 0x7FF;
    word = (word >> 53) == 0 ? word : (word | ((word & kLost) + kLost)) & ~kLost;
  }
  constexpr Real kBelowOne = 1 - std::numeric_limits<Real>::epsilon() / 2;
  return Min(static_cast<Real>(DoubleFrom53Bits(word)) * Real{0x1p-64}, kBelowOne);
}

// For at most a tile. Out of line, so that the samplers that call it stay short.
template <typename Real>
[[gnu::noinline]] void DrawFractions(Twister64& engine, size_t count, Real* out) {
  alignas(64) std::array<uint64_t, kLongestTile> words;
  engine.Fill(words.data(), count);
  VectorLoop(count, [&words, out](size_t i) { out[i] = PaddleFraction<Real>(words[i]); });
}

// The engine of a sampler that takes fractions one by one. They are made a state's worth at a time.
template <typename Real>
class PaddleFractions {
 public:
  explicit PaddleFractions(const Twister64& engine) : engine_(engine), next_(engine.next()) {
    DrawFractions(engine_, made_.size() - next_, made_.data() + next_);
  }

  TENSORAND_INLINE Real Next() {
    if (next_ == made_.size()) [[unlikely]] {
      DrawFractions(engine_, made_.size(), made_.data());
      next_ = 0;
    }
    return made_[next_++];
  }

  std::string Save() const { return Twister64::FromWords(engine_.words(), next_)->Save(); }

 private:
  Twister64 engine_;  // at the end of its state's words
  size_t next_;
  std::array<Real, Twister64::kStateWords> made_{};
};

}  // namespace tensorand::frameworks
