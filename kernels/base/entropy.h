#pragma once

#include <cstdint>

namespace tensorand {

// 64 bits from the operating system's generator.
uint64_t SystemEntropy();

}  // namespace tensorand
