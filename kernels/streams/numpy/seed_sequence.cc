#include "kernels/streams/numpy/seed_sequence.h"

#include <algorithm>

#include "kernels/base/errors.h"
#include "kernels/dispatch/stream.h"

namespace tensorand::frameworks {

absl::StatusOr<SeedSequence> SeedSequence::Load(std::string_view saved) {
  constexpr size_t kHeader = 3;
  const size_t count = saved.size() / sizeof(uint32_t);
  if (saved.size() % sizeof(uint32_t) == 0 && count >= kHeader &&
      count - kHeader <= kMostSeedWords) {
    std::vector<uint32_t> words(count);
    saved.copy(reinterpret_cast<char*>(words.data()), saved.size());
    const uint32_t pool_size = words[1];
    const uint32_t key_words = words[2];
    if (key_words <= count - kHeader && pool_size >= Pcg64::kUsualPool &&
        pool_size <= kMostSeedWords) {
      const auto key = words.begin() + kHeader;
      return SeedSequence{
          {key + key_words, words.end()}, {key, key + key_words}, pool_size, words[0]};
    }
  }
  return InvalidField("engine", "the ", saved.size(), " bytes after PCG64's are not a seed ",
                      "sequence of at most ", kMostSeedWords, " words");
}

std::string SeedSequence::Save() const {
  std::vector<uint32_t> words = {spawned, pool_size, static_cast<uint32_t>(spawn_key.size())};
  for (const auto* part : {&spawn_key, &entropy})
    words.insert(words.end(), part->begin(), part->end());
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

SeedSequence SeedSequence::Child(uint32_t index) const {
  SeedSequence child{entropy, spawn_key, pool_size};
  child.spawn_key.push_back(index);
  return child;
}

Pcg64 SeedSequence::Engine() const {
  std::vector<uint32_t> words = entropy;
  words.resize(std::max<size_t>(words.size(), pool_size));
  words.insert(words.end(), spawn_key.begin(), spawn_key.end());
  return Pcg64(words, pool_size);
}

}  // namespace tensorand::frameworks
