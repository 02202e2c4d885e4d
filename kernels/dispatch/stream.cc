#include "kernels/dispatch/stream.h"

#include <openssl/sha.h>

#include <array>
#include <cstring>

#include "kernels/base/errors.h"

namespace tensorand {
namespace {

absl::Status NoFrameworkState(const StreamTraits& traits) {
  return InvalidField("stream", traits.name, " has no framework state bytes");
}

}  // namespace

uint64_t ChildSeed(uint64_t seed, std::string_view label) {
  std::string message(reinterpret_cast<const char*>(&seed), sizeof seed);
  message += label;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data());
  uint64_t child = 0;
  std::memcpy(&child, digest.data(), sizeof child);
  return child;
}

Stream::Stream(StreamTraits traits)
    : traits_(traits),
      key_(traits.pinned ? std::string(traits.name)
                         : absl::StrCat(traits.name, "@", traits.release)) {}

absl::StatusOr<State> Stream::Fork(const State& parent, std::string_view label) const {
  return State{.stream = parent.stream, .seed = ChildSeed(parent.seed, label)};
}

absl::Status Stream::Resolve(const PlanOptions& /*options*/, Recipe& /*recipe*/) const {
  return absl::OkStatus();
}

absl::StatusOr<std::string> Stream::EncodeFrameworkState(const State& /*state*/) const {
  return NoFrameworkState(traits_);
}

absl::StatusOr<State> Stream::DecodeFrameworkState(const StreamId& /*stream*/,
                                                   std::string_view /*bytes*/) const {
  return NoFrameworkState(traits_);
}

}  // namespace tensorand
