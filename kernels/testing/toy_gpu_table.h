#pragma once

#include "kernels/testing/toy_table.h"

namespace tensorand::test {

frameworks::Table ToyGpuTable();

}  // namespace tensorand::test
