// Every stored value ends with a checksum over its key and its bytes as they were written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand::server {

std::string Sealed(std::string_view key, std::string value);

// The value within `sealed`, or DATA_LOSS.
absl::StatusOr<std::string_view> Unsealed(std::string_view key, std::string_view sealed);

// The checksum that `sealed` ends with.
uint32_t SealOf(std::string_view sealed);

}  // namespace tensorand::server
