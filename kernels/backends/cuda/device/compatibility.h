// Whether this build's kernels can run on a card. Architectures are numbered as in sm_86, and CUDA
// versions as 1000 * major + 10 * minor.
#pragma once

#include <string>
#include <vector>

namespace tensorand::cuda {

struct Build {
  std::vector<int> architectures;  // that have machine code
  int ptx;                         // the oldest architecture that can compile the PTX
  int toolkit;
};

// Each is empty if nothing is wrong, and otherwise says what would help.
std::string WhyDriverIsUnusable(int driver, const Build& build);
std::string WhyCardIsUnusable(int architecture, int driver, const Build& build);

}  // namespace tensorand::cuda
