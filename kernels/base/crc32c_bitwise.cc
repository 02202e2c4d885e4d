// For the C library and the arm64 wheel, which lack ISA-L, and sum only a state's few kilobytes.

#include "kernels/base/crc32c.h"

namespace tensorand {

uint32_t Crc32c(std::string_view bytes, uint32_t before) {
  constexpr uint32_t kCastagnoli = 0x82F63B78U;
  uint32_t sum = ~before;
  for (const char byte : bytes) {
    sum ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum % 2 * kCastagnoli);
  }
  return ~sum;
}

}  // namespace tensorand
