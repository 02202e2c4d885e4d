#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/generators/state_rules.h"

namespace tensorand::server {

// What one token allows.
struct Grant {
  bool Allows(std::string_view space) const;

  std::string name;
  std::vector<std::string> namespaces;
  Quota quota;
};

// Who may call. Thread-safe.
class AccessPolicy {
 public:
  // With an empty path everyone may do everything, within one shared quota.
  static absl::StatusOr<AccessPolicy> Load(const std::string& tokens_path, const Quota& usual);

  // `authorization` is the header's value. No error repeats it.
  absl::StatusOr<const Grant*> Authenticate(std::string_view authorization) const;

  Quota QuotaOf(std::string_view owner) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  struct Token {
    Digest digest;
    Grant grant;
  };

  explicit AccessPolicy(const Quota& usual) : everyone_{"", {"*"}, usual} {}
  static Digest DigestOf(std::string_view secret);

  Grant everyone_;
  std::vector<Token> tokens_;
};

}  // namespace tensorand::server
