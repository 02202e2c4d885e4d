// The test data of CINN, Paddle's compiler: libstdc++'s distributions over a fresh minstd_rand0.
#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

void RegisterCinn(Registry& registry);

}  // namespace tensorand::frameworks
