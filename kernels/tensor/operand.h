#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/tensor/shape.h"

namespace tensorand {

// All of an operand's numbers, or those that a selection needs. Immutable.
struct OperandValues {
  // The bits of doubles or of int64s, in row-major order.
  std::span<const uint64_t> numbers;
  std::shared_ptr<const void> owner;
  // Of a part: where its runs, of one length, begin in the operand. They rise and do not overlap.
  std::optional<std::vector<int64_t>> starts;
  // Of a part: the operand's digest less that of these numbers.
  uint64_t rest_digest = 0;
  // Set by Operand::From. A NaN counts as the least or the greatest.
  uint64_t least = 0;
  uint64_t greatest = 0;
  // The numbers are all of them, in the memory of the GPU that makes the draw, and no other device
  // may. Their giver has checked them, and keeps them until that GPU's work is done.
  bool on_gpu = false;

  uint64_t run_length() const {
    return starts && !starts->empty() ? numbers.size() / starts->size() : numbers.size();
  }
};

// A parameter that is a tensor. A recipe keeps its digest, and not its values.
struct Operand {
  // These copy the values. The parameter is named as on the wire, as in "rate" or "high_inclusive".
  static absl::StatusOr<Operand> Of(std::string parameter, Shape shape,
                                    std::span<const double> values);
  static absl::StatusOr<Operand> Of(std::string parameter, Shape shape,
                                    std::span<const int64_t> values);

  // Checks that the values fit the shape, and works out the digest.
  static absl::StatusOr<Operand> From(std::string parameter, Shape shape, bool integers,
                                      OperandValues values);

  std::string parameter;
  Shape shape;
  bool integers = false;
  uint64_t digest = 0;
  std::shared_ptr<const OperandValues> values;  // null where only the digest is known
};

OperandValues OwnedValues(std::vector<uint64_t> numbers);

}  // namespace tensorand
