// Reads the reference vectors in tests/vectors. Each line there seeds a state and draws from it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/dispatch/stream.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::test {

struct VectorDraw {
  TensorSpec tensor;
  Selection selection;
  PlanOptions options;
  std::string sha256;  // may be empty
  std::string
      hash_binds;  // "gpu" or "hardware": in that arithmetic; "libm": nowhere; empty: always
  std::vector<double> head;  // the first values, within `atol`
  double atol = 0;
};

struct VectorCase {
  std::string name;
  std::string stream;
  uint64_t seed = 0;
  std::vector<VectorDraw> draws;
};

std::vector<std::string> VectorFiles();

// `file` is a name such as "native.jsonl". Throws if it is missing, malformed or empty.
std::vector<VectorCase> ReadVectors(std::string_view file);

}  // namespace tensorand::test
