// The passes over an operand's numbers.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace tensorand {

// What consecutive numbers, from the operand's flat index `first` on, add to its digest.
uint64_t DigestOf(std::span<const uint64_t> numbers, uint64_t first);

// The bits of the least and of the greatest. If there is a NaN, it is one of them.
std::pair<uint64_t, uint64_t> ExtremesOf(std::span<const uint64_t> numbers, bool integers);

}  // namespace tensorand
