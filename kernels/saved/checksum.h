// The checksums of stored states and recipes: CRC32C of their canonical bytes.
//
// Those are the message in protobuf's wire format, without its checksum, with fields in order of
// number, repeated numbers packed, and zeros left out unless the field is `optional`. They are
// written here because protobuf does not promise to serialise in any one way.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

std::string CanonicalBytes(const State& state);
std::string CanonicalBytes(const Recipe& recipe);
std::string CanonicalBytes(const TensorSpec& tensor);

uint32_t ChecksumOf(const State& state);
uint32_t ChecksumOf(const Recipe& recipe);

// The refusal of a state or a recipe whose checksum is not its own.
absl::Status Damaged(std::string_view field);

inline int SavedNumber(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kHardware ? 2 : 1;
}

}  // namespace tensorand
