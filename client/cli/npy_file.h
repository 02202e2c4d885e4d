#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/tensor/shape.h"

namespace tensorand::cli {

// In row-major order.
struct Numbers {
  Shape shape;
  std::variant<std::vector<double>, std::vector<int64_t>> values;
};

// Reads a file of real numbers that numpy.save wrote. Errors start with `field`.
absl::StatusOr<Numbers> ReadNpy(std::string_view field, const std::string& path);

}  // namespace tensorand::cli
