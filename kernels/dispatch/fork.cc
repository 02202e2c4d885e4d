#include "kernels/dispatch/fork.h"

#include <openssl/sha.h>

#include <array>
#include <cstring>
#include <string>

#include "kernels/base/errors.h"

namespace tensorand {

uint64_t ChildSeed(uint64_t seed, std::string_view label) {
  std::string message(reinterpret_cast<const char*>(&seed), sizeof seed);
  message += label;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data());
  uint64_t child = 0;
  std::memcpy(&child, digest.data(), sizeof child);
  return child;
}

absl::StatusOr<State> Fork(const Registry& registry, const State& parent, std::string_view label) {
  if (label.empty() || label.size() > kLongestLabel) {
    return InvalidField("label", "must have 1 to ", kLongestLabel, " bytes, not ", label.size());
  }
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry.FindStream(parent.stream));
  if (!stream->traits().can_fork) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "stream", parent.stream.name,
                      " uses only 32 bits of its seed, so its forks could collide");
  }
  return State{.stream = parent.stream, .seed = ChildSeed(parent.seed, label)};
}

}  // namespace tensorand
