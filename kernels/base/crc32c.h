#pragma once

#include <cstdint>
#include <string_view>

namespace tensorand {

// The CRC32C of `bytes`, following on from that of the bytes before them.
uint32_t Crc32c(std::string_view bytes, uint32_t before = 0);

}  // namespace tensorand
