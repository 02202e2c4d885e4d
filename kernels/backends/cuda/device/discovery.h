#pragma once

#include "kernels/dispatch/backend.h"

namespace tensorand::cuda {

// Every visible GPU; nothing where there is no driver. Makes no context on any of them.
Discovery DiscoverGpus();

}  // namespace tensorand::cuda
