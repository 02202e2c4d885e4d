#pragma once

#include <cstdint>

namespace tensorand::server {

// Whom a call's use of the server counts against. Only the equality of these numbers matters.
struct Party {
  uint64_t connection = 0;
  uint64_t space = 0;

  bool operator==(const Party&) const = default;
};

}  // namespace tensorand::server
