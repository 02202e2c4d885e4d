#include "kernels/base/entropy.h"

#include <unistd.h>

#include "absl/log/check.h"

namespace tensorand {

uint64_t SystemEntropy() {
  uint64_t value = 0;
  PCHECK(getentropy(&value, sizeof value) == 0);
  return value;
}

}  // namespace tensorand
