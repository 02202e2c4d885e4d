#include "kernels/streams/numpy/legacy_engine.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

struct [[gnu::packed]] SavedSpare {
  uint32_t is_there;
  double normal;
};

// Matsumoto and Nishimura's initialisation of 2002.
Twister32 FromArray(std::span<const uint32_t> key) {
  Twister32::StateWords words = Twister32(19650218).words();
  uint32_t at = 1;
  const auto stir = [&](uint32_t multiplier, uint32_t addend) {
    const uint32_t previous = words[at - 1];
    words[at] = (words[at] ^ ((previous ^ (previous >> 30)) * multiplier)) + addend;
    if (++at < words.size()) return;
    words.front() = words.back();
    at = 1;
  };
  for (size_t i = 0; i < std::max(words.size(), key.size()); ++i) {
    stir(1664525, key[i % key.size()] + i % key.size());
  }
  for (size_t i = 1; i < words.size(); ++i) stir(1566083941, -at);
  words.front() = 1U << 31;
  return Twister32::FromWords(words, words.size()).value();
}

}  // namespace

LegacyEngine::LegacyEngine(std::span<const Word> key) : twister(FromArray(key)) {}

absl::StatusOr<LegacyEngine> LegacyEngine::Load(std::string_view saved) {
  constexpr size_t kBytes = Twister32::kSavedBytes + sizeof(SavedSpare);
  if (saved.size() != kBytes) {
    return InvalidField("engine", "must have ", kBytes, " bytes, not ", saved.size());
  }
  TENSORAND_ASSIGN_OR_RETURN(const Twister32 twister,
                             Twister32::Load(saved.substr(0, Twister32::kSavedBytes)));
  SavedSpare spare{};
  std::memcpy(&spare, &saved[Twister32::kSavedBytes], sizeof spare);
  LegacyEngine engine(twister);
  if (spare.is_there != 0) engine.spare_normal = double{spare.normal};
  if (std::isfinite(engine.spare_normal.value_or(0))) return engine;
  return InvalidField("engine", "its spare normal is not finite");
}

std::string LegacyEngine::Save() const {
  const SavedSpare spare{spare_normal.has_value(), spare_normal.value_or(0)};
  return twister.Save().append(reinterpret_cast<const char*>(&spare), sizeof spare);
}

}  // namespace tensorand::frameworks
