// A numpy state keeps the SeedSequence that it came from, so that NumPy can go on spawning from it.
// No draw reads or moves it. Saved, it is little-endian 32-bit words: the number of children
// spawned, the pool's size, the spawn key's length, the spawn key, and then the entropy.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tensorand::frameworks {

// One that has no parent and no children.
std::string SaveSeedSequence(std::span<const uint32_t> entropy);

absl::Status CheckSeedSequence(std::string_view saved);

}  // namespace tensorand::frameworks
