#include "kernels/base/entropy.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tensorand {

uint64_t SystemEntropy() {
  uint64_t value = 0;
  if (getentropy(&value, sizeof value) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return value;
}

}  // namespace tensorand
