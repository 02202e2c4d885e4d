// The Mersenne Twisters MT19937 and MT19937-64 (Matsumoto and Nishimura), many words at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/math/portable.h"

namespace tensorand::frameworks {

template <typename W>
class Twister {
 public:
  using Word = W;
  static constexpr size_t kStateWords = 2496 / sizeof(Word);
  using StateWords = std::array<Word, kStateWords>;

  // The state words, then the place of the next one as a uint32; all little-endian.
  static constexpr size_t kSavedBytes = sizeof(StateWords) + sizeof(uint32_t);

  explicit Twister(Word seed);
  // As the C++ standard seeds an engine from a std::seed_seq of one element.
  static Twister FromSeedSequence(uint32_t seed);
  static Twister FromEntropy();

  // These two refuse a state that the algorithm cannot be in.
  static absl::StatusOr<Twister> FromWords(const StateWords& words, uint64_t next);
  static absl::StatusOr<Twister> Load(std::string_view saved);
  std::string Save() const;

  const StateWords& words() const { return words_; }
  // Which state word gives the next output; kStateWords if they must be renewed first.
  uint32_t next() const { return next_; }

  void Fill(Word* out, size_t count);
  Word Next() {
    if (next_ == kStateWords) [[unlikely]]
      Renew();
    return Temper(words_[next_++]);
  }

  // Takes about a millisecond at most.
  void Skip(uint64_t count);

  bool operator==(const Twister&) const = default;

 private:
  Twister(const StateWords& words, uint32_t next) : words_(words), next_(next) {}

  TENSORAND_INLINE static Word Temper(Word y) {
    if constexpr (sizeof(Word) == 4) {
      y ^= y >> 11;
      y ^= (y << 7) & 0x9D2C5680U;
      y ^= (y << 15) & 0xEFC60000U;
      return y ^ (y >> 18);
    } else {
      y ^= (y >> 29) & 0x5555555555555555U;
      y ^= (y << 17) & 0x71D67FFFEDA60000U;
      y ^= (y << 37) & 0xFFF7EEE000000000U;
      return y ^ (y >> 43);
    }
  }

  void Renew();
  void Jump(uint64_t words);

  StateWords words_;
  uint32_t next_ = kStateWords;
};

using Twister32 = Twister<uint32_t>;
using Twister64 = Twister<uint64_t>;

}  // namespace tensorand::frameworks
