#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/streams/engines/twister.h"

namespace tensorand::frameworks {

// The state of a numpy.random.RandomState.
struct LegacyEngine {
  using Word = uint32_t;

  explicit LegacyEngine(uint64_t seed) : twister(static_cast<Word>(seed)) {}
  // As RandomState seeds itself from an array, which must not be empty.
  explicit LegacyEngine(std::span<const Word> key);
  explicit LegacyEngine(const Twister32& twister) : twister(twister) {}
  static LegacyEngine FromEntropy() { return LegacyEngine(Twister32::FromEntropy()); }

  // The twister; then whether there is a spare normal, in 4 bytes; then that, as a double.
  static absl::StatusOr<LegacyEngine> Load(std::string_view saved);
  std::string Save() const;

  void Fill(Word* out, size_t count) { twister.Fill(out, count); }
  void Skip(uint64_t count) { twister.Skip(count); }
  uint32_t NextHalf() { return twister.Next(); }
  void FillHalves(uint32_t* out, size_t count) { Fill(out, count); }
  uint64_t Next() {
    const uint64_t high = NextHalf();
    return high << 32 | NextHalf();
  }

  Twister32 twister;
  std::optional<double> spare_normal;
};

}  // namespace tensorand::frameworks
