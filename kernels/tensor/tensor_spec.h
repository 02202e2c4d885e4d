// What a tensor should hold: a distribution, a dtype and a shape.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "kernels/tensor/dtype.h"

namespace tensorand {

inline constexpr int64_t kMaxElements = int64_t{1} << 62;

// Sizes, outermost first. No sizes is a scalar.
using Shape = std::vector<int64_t>;

// Checks the rank, the signs and the product.
absl::Status ValidateShape(const Shape& shape);
// `shape` must be valid.
int64_t ElementCount(const Shape& shape);
std::string ToString(const Shape& shape);

// Real numbers with low <= x < high. Both parts of a complex number are drawn this way.
struct Uniform {
  static constexpr std::string_view kName = "uniform";
  static constexpr DType kDefaultDType = DType::kFloat32;
  double low = 0;
  double high = 1;
};

// Integers with low <= x < high. `high` is wide so that it can lie past the largest int64.
struct RandInt {
  static constexpr std::string_view kName = "randint";
  static constexpr DType kDefaultDType = DType::kInt64;
  int64_t low = 0;
  absl::int128 high = 0;
};

// A complex normal has `mean` on its real part, and half of the variance on each part.
struct Normal {
  static constexpr std::string_view kName = "normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  double mean = 0;
  double std = 1;
};

// A normal conditioned on low <= x <= high. The cut-offs are absolute and may be infinite.
struct TruncatedNormal {
  static constexpr std::string_view kName = "truncated-normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  double mean = 0;
  double std = 1;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// 1 with probability p, otherwise 0.
struct Bernoulli {
  static constexpr std::string_view kName = "bernoulli";
  static constexpr DType kDefaultDType = DType::kBool;
  double p = 0.5;
};

// A shuffle of 0 .. n-1, where n is the number of elements.
struct Permutation {
  static constexpr std::string_view kName = "permutation";
  static constexpr DType kDefaultDType = DType::kInt64;
};

using Distribution =
    std::variant<Uniform, RandInt, Normal, TruncatedNormal, Bernoulli, Permutation>;

std::string_view Name(const Distribution& distribution);
DType DefaultDType(const Distribution& distribution);

// The flat positions k * (step + 1), for k < num, take `value`.
struct Diagonal {
  int64_t num = 0;
  int64_t step = 0;
  double value = 1;
};

struct TensorSpec {
  Distribution distribution;
  Shape shape;
  DType dtype = DefaultDType(distribution);
  std::optional<Diagonal> diagonal;
};

// The checks that hold for every stream. A stream may refuse more.
absl::Status Validate(const TensorSpec& tensor);

}  // namespace tensorand
