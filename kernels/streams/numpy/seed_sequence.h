#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/streams/engines/pcg.h"

namespace tensorand::frameworks {

// A numpy state keeps the SeedSequence that it came from, so that it can spawn as NumPy does. No
// draw reads or moves it.
struct SeedSequence {
  // Little-endian 32-bit words: the number of children spawned, the pool's size, the spawn key's
  // length, the spawn key, and then the entropy.
  static absl::StatusOr<SeedSequence> Load(std::string_view saved);
  std::string Save() const;

  SeedSequence Child(uint32_t index) const;
  Pcg64 Engine() const;

  std::vector<uint32_t> entropy;
  std::vector<uint32_t> spawn_key;
  uint32_t pool_size = Pcg64::kUsualPool;
  uint32_t spawned = 0;
};

}  // namespace tensorand::frameworks
