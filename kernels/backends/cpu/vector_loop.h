// Runs a plain loop with the best vector instructions that the CPU has:
//
//   VectorLoop(count, [=](size_t i) { out[i] = Scale(in[i]); });
//
// Highway reads this file once for each instruction set, and chooses between them at run time. The
// compiler vectorises the body for each, given the VECTORISE flags. A source can include it only
// once, and not beside a hwy/foreach_target.h of its own.

#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/vector_loop.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {

template <typename Body>
HWY_FLATTEN void Loop(size_t count, Body body) {
#if HWY_COMPILER_GCC_ACTUAL
#pragma GCC ivdep
#endif
  for (size_t i = 0; i < count; ++i) body(i);
}

}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

// Calls body(0) .. body(count - 1). No call may read what an earlier one writes, and `body` should
// capture by value, so that its constants stay in registers.
template <typename Body>
void VectorLoop(size_t count, Body body) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(Loop<Body>)(count, body);
}

}  // namespace tensorand
#endif
