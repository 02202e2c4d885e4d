#pragma once

#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks {

// Runs `body`, compiled for the CPU's best instructions, so that an Fma is not a library call.
template <typename Body>
void OnBestTarget(const Body& body) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(Once<Body>)(body);
}

}  // namespace tensorand::frameworks
