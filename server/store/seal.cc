#include "server/store/seal.h"

#include "absl/strings/escaping.h"
#include "kernels/base/crc32c.h"
#include "server/store/storage.h"

namespace tensorand::server {
namespace {

constexpr size_t kSealBytes = sizeof(uint32_t);

uint32_t Checksum(std::string_view key, std::string_view value) {
  return Crc32c(value, Crc32c(key));
}

}  // namespace

std::string Sealed(std::string_view key, std::string value) {
  const uint32_t seal = Checksum(key, value);
  value.append(reinterpret_cast<const char*>(&seal), kSealBytes);
  return value;
}

absl::StatusOr<std::string_view> Unsealed(std::string_view key, std::string_view sealed) {
  if (sealed.size() >= kSealBytes) {
    const std::string_view value = sealed.substr(0, sealed.size() - kSealBytes);
    if (SealOf(sealed) == Checksum(key, value)) return value;
  }
  return StoreDamaged("the stored record ", absl::CHexEscape(key.substr(0, 80)), " is damaged");
}

uint32_t SealOf(std::string_view sealed) {
  uint32_t seal = 0;
  if (sealed.size() < kSealBytes) return seal;
  sealed.copy(reinterpret_cast<char*>(&seal), kSealBytes, sealed.size() - kSealBytes);
  return seal;
}

}  // namespace tensorand::server
