#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorand {

// Writes the places of the flags that are zero, in order, and returns how many there are. Both
// arrays must have room for `count` rounded up to a multiple of 16.
size_t ListZeros(const uint16_t* flags, size_t count, uint32_t* places);

}  // namespace tensorand
