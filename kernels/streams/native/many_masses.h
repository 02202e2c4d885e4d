#pragma once

#include <span>
#include <vector>

#include "kernels/distributions/truncated_normal.h"

namespace tensorand::native {

// MassesAt of each, to the last bit. The searches run side by side, and skip their sure steps.
std::vector<Masses> MassesAtEach(std::span<const double> zs);

}  // namespace tensorand::native
