#pragma once

#include <cstddef>

#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks {

// Runs `body`, compiled for the CPU's best instructions, so that an Fma is not a library call.
template <typename Body>
void OnBestTarget(const Body& body) {
  VectorLoop(1, [&body](size_t /*once*/) { body(); });
}

}  // namespace tensorand::frameworks
