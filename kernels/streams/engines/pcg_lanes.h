#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tensorand::frameworks {

inline constexpr size_t kPcgLanes = 8;

// Runs that many PCG64 states side by side. Each round writes every state's output, and then
// multiplies it and adds to it.
void RunPcgLanes(std::span<__uint128_t, kPcgLanes> states, __uint128_t multiplier,
                 __uint128_t increment, size_t rounds, uint64_t* out);

}  // namespace tensorand::frameworks
