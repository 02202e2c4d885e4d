// Replays every file of tests/vectors on each of this CPU's instruction sets. It needs no test
// framework, so that it can be built for another processor.
#include <iostream>

#include "kernels/testing/draws.h"
#include "kernels/testing/replay.h"

int main() {
  using namespace tensorand::test;
  size_t passed = 0;
  size_t failed = 0;
  OnEachCpuTarget([&](std::string_view target) {
    for (const std::string& file : VectorFiles()) {
      for (const VectorCase& vectors : ReadVectors(file)) {
        const std::vector<std::string> mismatches = Replay(vectors);
        for (const std::string& why : mismatches)
          std::cout << target << ": " << file << ": " << why << '\n';
        passed += vectors.draws.size() - mismatches.size();
        failed += mismatches.size();
      }
    }
    std::cout << "replayed on " << target << '\n';
  });
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
