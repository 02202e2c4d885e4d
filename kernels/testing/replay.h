#pragma once

#include <string>
#include <vector>

#include "kernels/dispatch/device.h"
#include "kernels/testing/vectors.h"

namespace tensorand::test {

// Makes the case's draws, and describes each that differs from what it holds. With a `gpu`, those
// that have a kernel there run on it.
std::vector<std::string> Replay(const VectorCase& vectors, Device* gpu = nullptr);

}  // namespace tensorand::test
