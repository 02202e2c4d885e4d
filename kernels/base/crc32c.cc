#include "kernels/base/crc32c.h"

#include <isa-l/crc.h>

#include "absl/log/check.h"

namespace tensorand {

// ISA-L leaves the two inversions to its caller, and only reads through the pointer.
uint32_t Crc32c(std::string_view bytes, uint32_t before) {
  CHECK_LT(bytes.size(), size_t{1} << 31);  // as is every protobuf message
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~before);
}

}  // namespace tensorand
