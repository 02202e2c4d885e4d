#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand {

// Every stream and kernel that ships with Tensorand.
const Registry& BuiltinRegistry();

// The same, for a caller that will add plug-ins.
Registry MakeBuiltinRegistry();

}  // namespace tensorand
