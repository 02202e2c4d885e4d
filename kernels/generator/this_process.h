#pragma once

#include "kernels/dispatch/devices.h"

namespace tensorand {

// The devices that local draws run on. A forked child gets its own.
Devices& ThisProcess();

}  // namespace tensorand
