#include "kernels/streams/engines/twister.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <tuple>
#include <vector>

#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/math/philox.h"
#include "kernels/streams/engines/twister_polynomial.h"

namespace tensorand::frameworks {
namespace {

constexpr uint32_t kLowBits = 0x7FFFFFFFU;

template <typename Word>
struct Parameters;

template <>
struct Parameters<uint32_t> {
  static constexpr size_t kLag = 397;
  static constexpr uint32_t kMatrix = 0x9908B0DFU;
  static constexpr uint32_t kSeedMultiplier = 1812433253U;
};

template <>
struct Parameters<uint64_t> {
  static constexpr size_t kLag = 156;
  static constexpr uint64_t kMatrix = 0xB5026F5AA96619E9U;
  static constexpr uint64_t kSeedMultiplier = 6364136223846793005U;
};

template <typename Word>
TENSORAND_INLINE Word Successor(Word word, Word following, Word lagged) {
  const Word spliced = (word & ~Word{kLowBits}) | (following & kLowBits);
  return lagged ^ (spliced >> 1) ^ ((Word{0} - (following & 1U)) & Parameters<Word>::kMatrix);
}

// [rand.util.seedseq] for one element and 624 outputs.
std::array<uint32_t, 624> SeedSequence(uint32_t seed) {
  constexpr uint32_t kSize = 624;
  constexpr uint32_t kP = 306;
  constexpr uint32_t kQ = 317;
  std::array<uint32_t, kSize> words{};
  words.fill(0x8B8B8B8BU);
  const auto at = [&](uint32_t k) -> uint32_t& { return words[k % kSize]; };
  const auto fold = [](uint32_t x) { return x ^ (x >> 27); };
  for (uint32_t k = 0; k < kSize; ++k) {
    const uint32_t first = 1664525U * fold(at(k) ^ at(k + kP) ^ at(k + kSize - 1));
    const uint32_t second = first + (k == 0 ? 1 : k) + (k == 1 ? seed : 0);
    at(k + kP) += first;
    at(k + kQ) += second;
    at(k) = second;
  }
  for (uint32_t k = 0; k < kSize; ++k) {
    const uint32_t first = 1566083941U * fold(at(k) + at(k + kP) + at(k + kSize - 1));
    at(k + kP) ^= first;
    at(k + kQ) ^= first - k;
    at(k) = first - k;
  }
  return words;
}

}  // namespace

template <typename W>
Twister<W>::Twister(Word seed) {
  for (size_t i = 0; i < kStateWords; ++i) {
    words_[i] = seed;
    seed = Parameters<Word>::kSeedMultiplier * (seed ^ (seed >> (8 * sizeof(Word) - 2))) + i + 1;
  }
}

template <typename W>
Twister<W> Twister<W>::FromSeedSequence(uint32_t seed) {
  return Twister(std::bit_cast<StateWords>(SeedSequence(seed)), kStateWords);
}

template <typename W>
Twister<W> Twister<W>::FromEntropy() {
  const PhiloxKey key(SystemEntropy());
  const uint64_t high = SystemEntropy();
  std::array<PhiloxBlock, sizeof(StateWords) / sizeof(PhiloxBlock)> blocks{};
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i] = Philox(key, i, high);
  return Twister(std::bit_cast<StateWords>(blocks), kStateWords);
}

template <typename W>
absl::StatusOr<Twister<W>> Twister<W>::FromWords(const StateWords& words, uint64_t next) {
  if (next > kStateWords) {
    return InvalidField("engine", "word ", next, " is beyond the ", kStateWords, " that it has");
  }
  // It would give zeros for ever, and a sampler that rejects them would never end.
  const auto is_zero = [](Word word) { return word == 0; };
  if (words.front() <= kLowBits && std::all_of(words.begin() + 1, words.end(), is_zero)) {
    return InvalidField("engine", "a Mersenne Twister's state cannot be all zero");
  }
  return Twister(words, static_cast<uint32_t>(next));
}

template <typename W>
absl::StatusOr<Twister<W>> Twister<W>::Load(std::string_view saved) {
  if (saved.size() != kSavedBytes) {
    return InvalidField("engine", "must have ", kSavedBytes, " bytes, not ", saved.size());
  }
  StateWords words;
  uint32_t next = 0;
  saved.copy(reinterpret_cast<char*>(words.data()), sizeof words);
  saved.copy(reinterpret_cast<char*>(&next), sizeof next, sizeof words);
  return FromWords(words, next);
}

template <typename W>
std::string Twister<W>::Save() const {
  std::string saved(kSavedBytes, '\0');
  std::memcpy(saved.data(), words_.data(), sizeof words_);
  std::memcpy(saved.data() + sizeof words_, &next_, sizeof next_);
  return saved;
}

// Each stretch ends before it would read a word that it has itself renewed.
template <typename W>
void Twister<W>::Renew() {
  constexpr size_t kLag = Parameters<Word>::kLag;
  constexpr size_t kStretch = kStateWords - kLag;
  for (size_t first = 0; first + 1 < kStateWords; first += kStretch) {
    Word* words = &words_[first];
    const Word* lagged = &words_[(first + kLag) % kStateWords];
    VectorLoop(std::min(kStretch, kStateWords - 1 - first),
               [=](size_t i) { words[i] = Successor(words[i], words[i + 1], lagged[i]); });
  }
  words_.back() = Successor(words_.back(), words_.front(), words_[kLag - 1]);
  next_ = 0;
}

template <typename W>
void Twister<W>::Fill(Word* out, size_t count) {
  while (count > 0) {
    if (next_ == kStateWords) Renew();
    const size_t taken = std::min(count, kStateWords - next_);
    const Word* words = &words_[next_];
    VectorLoop(taken, [=](size_t i) { out[i] = Temper(words[i]); });
    next_ += taken;
    out += taken;
    count -= taken;
  }
}

// The words so far ahead are a sum of those of the next kTwisterDegree places. The sum leaves the
// first word's unused bits wrong, until the words are renewed.
template <typename W>
void Twister<W>::Jump(uint64_t words) {
  constexpr size_t kBlocks = kTwisterDegree / kStateWords + 2;
  std::vector<Word> line((kBlocks + 1) * kStateWords);
  for (size_t block = 0; block < kBlocks; ++block) {
    std::ranges::copy(words_, &line[block * kStateWords]);
    Renew();
  }
  words_.fill(0);
  std::array<const Word*, 8> terms;
  size_t waiting = 0;
  const auto add = [&](const Word* term) {
    terms[waiting++] = term;
    if (waiting < terms.size()) return;
    VectorLoop(kStateWords, [terms, sums = words_.data()](size_t i) {
      sums[i] ^= std::apply([i](const auto*... each) { return (each[i] ^ ...); }, terms);
    });
    waiting = 0;
  };
  const TwisterPolynomial power = TwisterPower(words, 8 * sizeof(Word));
  for (size_t i = 0; i < power.size(); ++i) {
    for (uint64_t bits = power[i]; bits != 0; bits &= bits - 1)
      add(&line[64 * i + std::countr_zero(bits)]);
  }
  const Word* zeros = &line[kBlocks * kStateWords];
  while (waiting > 0) add(zeros);  // NOLINT(bugprone-infinite-loop): `add` resets it
}

template <typename W>
void Twister<W>::Skip(uint64_t count) {
  constexpr uint64_t kLeastJump = uint64_t{1} << 22;
  if (count >= kLeastJump) {
    const uint64_t jumped = (count / kStateWords - 2) * kStateWords;
    const uint32_t next = next_;
    Jump(jumped);
    next_ = next;
    count -= jumped;
  }
  while (count > kStateWords - next_) {
    count -= kStateWords - next_;
    Renew();
  }
  next_ += count;
}

template class Twister<uint32_t>;
template class Twister<uint64_t>;

}  // namespace tensorand::frameworks
