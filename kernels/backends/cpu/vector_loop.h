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

template <size_t kMultiple>
struct Loop {
  template <typename Body>
  HWY_FLATTEN static void Run(size_t count, Body body) {
    count -= count % kMultiple;
#if HWY_COMPILER_GCC_ACTUAL
#pragma GCC ivdep
#endif
    for (size_t i = 0; i < count; ++i) body(i);
  }
};

template <typename Body>
HWY_FLATTEN HWY_NOINLINE void Once(const Body& body) {
#if HWY_TARGET == HWY_AVX3 && (HWY_TARGETS & HWY_AVX2)
  N_AVX2::Once(body);  // Wider vectors would only make a second copy of it.
#else
  body();
#endif
}

}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

// Calls body(0) .. body(count - 1). No call may read what an earlier one writes, and `body` should
// capture by value, so that its constants stay in registers. Where `count` is always a multiple of
// kMultiple, the compiler makes no code for what would be left over.
template <size_t kMultiple = 1, typename Body>
void VectorLoop(size_t count, Body body) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(Loop<kMultiple>::template Run<Body>)(count, body);
}

}  // namespace tensorand
#endif
