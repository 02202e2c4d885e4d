#include "kernels/dispatch/stream.h"

// OpenSSL's newer calls would bring all of it into the C library.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/numeric/int128.h"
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
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, message.data(), message.size());
  SHA256_Final(digest.data(), &context);
  uint64_t child = 0;
  std::memcpy(&child, digest.data(), sizeof child);
  return child;
}

uint64_t Cost::WordsToAdvance() const {
  return seek_words == 0 ? sequential_words : std::min(sequential_words, seek_words);
}

uint64_t Cost::WordsToExpand(const Region& region, uint64_t passes) const {
  absl::uint128 words =
      std::min<absl::uint128>(absl::uint128{sequential_words} * passes, UINT64_MAX);
  if (seek_words != 0) {
    const uint64_t more = elements_per_seek == 0 ? 0 : region.size() / elements_per_seek;
    words = std::min(words, absl::uint128{region.runs() + more} * seek_words);
  }
  return absl::Uint128Low64(words);
}

Stream::Stream(StreamTraits traits)
    : traits_(traits),
      key_(traits.pinned ? std::string(traits.name)
                         : absl::StrCat(traits.name, "@", traits.release)) {
  if (!traits.same_as.empty()) key_ = traits.same_as;
}

absl::StatusOr<State> Stream::Seed(const StreamId& stream, uint64_t seed) const {
  return State{stream, seed};
}

absl::StatusOr<State> Stream::SeedWords(const StreamId& /*stream*/,
                                        std::span<const uint32_t> /*words*/) const {
  return InvalidField("seed", traits_.name, " takes one number, from 0 to ", traits_.greatest_seed);
}

DType Stream::DefaultDType(const Distribution& distribution) const {
  return tensorand::DefaultDType(distribution);
}

absl::StatusOr<Position> Stream::PassBlock(const Position& position, uint64_t offsets) const {
  if (!traits_.counter_based) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "stream", traits_.name,
                      " has no blocks; native, jax and torch-cuda have");
  }
  const Position end{position.offset + offsets};
  const absl::Status valid = ValidatePosition(end);
  if (end.offset > position.offset && valid.ok()) return end;
  return FieldError(absl::StatusCode::kOutOfRange, "size", "a state of ", traits_.name,
                    " at offset ", position.offset, " has no block of ", offsets, " offsets",
                    valid.ok() ? "" : "; ", valid.message());
}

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
