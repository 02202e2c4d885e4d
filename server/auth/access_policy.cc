#include "server/auth/access_policy.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "kernels/base/errors.h"
#include "kernels/base/files.h"
#include "proto/json.h"
#include "server/auth/tokens.pb.h"

namespace tensorand::server {
namespace {

absl::StatusOr<Grant> ReadGrant(const TokenFile::Token& token, const Quota& usual) {
  constexpr size_t kShortestSecret = 16;
  if (token.name().empty()) return InvalidField("name", "is required");
  if (token.secret().size() < kShortestSecret ||
      !std::ranges::all_of(token.secret(), absl::ascii_isgraph)) {
    return InvalidField("secret", "must be at least ", kShortestSecret,
                        " visible ASCII characters, without spaces");
  }
  Grant grant{token.name(), {token.namespaces().begin(), token.namespaces().end()}, usual};
  if (grant.namespaces.empty()) return InvalidField("namespaces", R"(is required; ["*"] is all)");
  for (const std::string& pattern : grant.namespaces) {
    if (pattern.empty() || pattern.find('*') < pattern.size() - 1) {
      return InvalidField("namespaces", Quoted(pattern), " is not a name, or a prefix and one *");
    }
  }
  if (token.has_max_namespaces()) grant.quota.namespaces = token.max_namespaces();
  if (token.has_max_stored_bytes()) grant.quota.stored_bytes = token.max_stored_bytes();
  if (grant.quota.namespaces < 0) return InvalidField("max_namespaces", "must not be negative");
  if (grant.quota.stored_bytes < 0) return InvalidField("max_stored_bytes", "must not be negative");
  return grant;
}

// The parser's own message may quote a secret, so only its line and column are passed on.
absl::Status NotATokenFile(const std::string& path, std::string_view cause) {
  constexpr std::string_view kNear = "near ";
  std::string_view place;
  if (const size_t near = cause.find(kNear); near != std::string_view::npos) {
    place = cause.substr(near, cause.find_first_not_of("0123456789:", near + kNear.size()) - near);
  }
  return InvalidField("tokens", Quoted(path), " is not UTF-8 JSON such as ",
                      R"({"tokens": [{"name": "ci", "secret": "...", "namespaces": ["*"]}]})",
                      ", with no other keys but max_namespaces and max_stored_bytes",
                      place.empty() ? "" : "; look ", place);
}

absl::Status Unauthenticated(std::string_view reason, std::string_view why) {
  return WithReason(reason, FieldError(absl::StatusCode::kUnauthenticated, "token", why));
}

}  // namespace

bool Grant::Allows(std::string_view space) const {
  return std::ranges::any_of(namespaces, [space](std::string_view pattern) {
    return pattern.ends_with('*') ? space.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : space == pattern;
  });
}

absl::StatusOr<AccessPolicy> AccessPolicy::Load(const std::string& tokens_path,
                                                const Quota& usual) {
  AccessPolicy access(usual);
  if (tokens_path.empty()) return access;
  TENSORAND_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile("tokens", tokens_path));
  TokenFile file;
  if (const absl::Status parsed = ParseJson("tokens", text, file); !parsed.ok()) {
    return NotATokenFile(tokens_path, parsed.message());
  }
  if (file.tokens().empty()) return InvalidField("tokens", Quoted(tokens_path), " has no tokens");
  for (const TokenFile::Token& token : file.tokens()) {
    const std::string place = absl::StrCat("tokens[", access.tokens_.size(), "].");
    const absl::StatusOr<Grant> grant = ReadGrant(token, usual);
    if (!grant.ok()) return Prefixed(place, grant.status());
    const Digest digest = DigestOf(token.secret());
    for (const Token& earlier : access.tokens_) {
      if (earlier.digest == digest) return InvalidField(place + "secret", "is used twice");
      if (earlier.grant.name == grant->name && earlier.grant.quota != grant->quota) {
        return InvalidField(place + "name", Quoted(grant->name), " has two different quotas");
      }
    }
    access.tokens_.push_back({digest, *grant});
  }
  return access;
}

AccessPolicy::Digest AccessPolicy::DigestOf(std::string_view secret) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return digest;
}

absl::StatusOr<const Grant*> AccessPolicy::Authenticate(std::string_view authorization) const {
  constexpr std::string_view kScheme = "bearer ";
  if (tokens_.empty()) return &everyone_;
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return Unauthenticated("TOKEN_MISSING", "this server needs a bearer token");
  }
  // Every digest is compared in full, so the time taken tells nothing about any secret.
  const Digest offered = DigestOf(absl::StripAsciiWhitespace(authorization.substr(kScheme.size())));
  const Grant* grant = nullptr;
  for (const Token& token : tokens_) {
    if (CRYPTO_memcmp(token.digest.data(), offered.data(), offered.size()) == 0) {
      grant = &token.grant;
    }
  }
  if (grant == nullptr) return Unauthenticated("TOKEN_UNKNOWN", "the server does not know it");
  return grant;
}

Quota AccessPolicy::QuotaOf(std::string_view owner) const {
  for (const Token& token : tokens_) {
    if (token.grant.name == owner) return token.grant.quota;
  }
  return everyone_.quota;
}

}  // namespace tensorand::server
