// What the kernels' tests share.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "gmock/gmock.h"
#include "kernels/testing/draws.h"
#include "kernels/testing/matchers.h"

namespace tensorand::test {

inline void ForEachCpuTarget(absl::FunctionRef<void()> body) {
  OnEachCpuTarget([&](std::string_view target) {
    SCOPED_TRACE(target);
    body();
  });
}

}  // namespace tensorand::test
