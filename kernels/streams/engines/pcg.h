// M. E. O'Neill's PCG XSL RR 128/64, as NumPy seeds and reads it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tensorand::frameworks {

class Pcg64 {
 public:
  using Word = uint64_t;

  // As numpy.random.PCG64(seed), through a SeedSequence with a pool of so many words.
  static constexpr uint32_t kUsualPool = 4;
  explicit Pcg64(uint64_t seed);
  explicit Pcg64(std::span<const uint32_t> entropy, uint32_t pool_size = kUsualPool);
  static Pcg64 FromEntropy();

  // The state and the increment, of 16 bytes each; then whether there is a spare half, and that
  // half, of 4 bytes each. All are little-endian.
  static constexpr size_t kSavedBytes = 40;
  static absl::StatusOr<Pcg64> Load(std::string_view saved);
  std::string Save() const;

  // Whether it could be `other` at another time.
  bool IsOnCycleOf(const Pcg64& other) const { return increment_ == other.increment_; }

  Word Next() {
    state_ = state_ * kMultiplier + increment_;
    return Output(state_);
  }
  void Fill(Word* out, size_t count);
  void Skip(uint64_t count);

  // The low half of a word, and then its high half, which waits across other calls.
  uint32_t NextHalf() {
    if (spare_) return *std::exchange(spare_, std::nullopt);
    const Word word = Next();
    spare_ = static_cast<uint32_t>(word >> 32);
    return static_cast<uint32_t>(word);
  }
  void FillHalves(uint32_t* out, size_t count);
  void SkipHalves(uint64_t count);

 private:
  using Number = __uint128_t;
  static constexpr Number kMultiplier = Number{0x2360ED051FC65DA4U} << 64 | 0x4385DF649FCCF645U;

  Pcg64(Number state, Number increment) : state_(state), increment_(increment) {}

  static Word Output(Number state) {
    const auto high = static_cast<Word>(state >> 64);
    return std::rotr(high ^ static_cast<Word>(state), static_cast<int>(high >> 58));
  }

  Number state_;
  Number increment_;
  std::optional<uint32_t> spare_;
};

}  // namespace tensorand::frameworks
