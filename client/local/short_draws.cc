#include "client/local/short_draws.h"

#include <variant>

namespace tensorand::local {
namespace {

template <typename... Kinds>
bool IsOneOf(const Distribution& distribution) {
  return (std::holds_alternative<Kinds>(distribution) || ...);
}

// About the most that one value takes, in any dtype and with any parameters.
double NanosecondsEach(const TensorSpec& tensor) {
  const Distribution& distribution = tensor.distribution;
  if (IsOneOf<TruncatedNormal>(distribution) && !tensor.operands.empty()) return 16384;
  if (IsOneOf<Normal, Exponential, Bernoulli, Dropout, Threshold, RawBits>(distribution)) return 16;
  // Two tensors of bounds may have to be compared element by element.
  if (IsOneOf<Uniform, RandInt, Permutation, TruncatedNormal>(distribution) &&
      tensor.operands.size() < 2) {
    return 16;
  }
  return 128;
}

}  // namespace

bool IsSurelyShort(const TensorSpec& tensor) {
  constexpr double kMostNanoseconds = 1 << 28;
  auto values = static_cast<double>(ElementCount(tensor.shape));
  // Without replacement, even one value costs a whole row of weights.
  const auto* categorical = std::get_if<Categorical>(&tensor.distribution);
  if (categorical != nullptr && !categorical->replace && values > 0) {
    values *= static_cast<double>(RowLength(tensor)) / static_cast<double>(LastSize(tensor.shape));
  }
  return values * NanosecondsEach(tensor) <= kMostNanoseconds;
}

}  // namespace tensorand::local
