#include "kernels/tensor/operand.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/tensor/operand_sums.h"

namespace tensorand {
namespace {

absl::Status CheckFit(const Operand& operand, const OperandValues& values) {
  TENSORAND_RETURN_IF_ERROR(Prefixed(operand.parameter + ": ", ValidateShape(operand.shape)));
  const int64_t size = ElementCount(operand.shape);
  if (!values.starts) {
    if (std::ssize(values.numbers) == size) return absl::OkStatus();
    return InvalidField(operand.parameter, "has ", values.numbers.size(), " values, but its shape ",
                        ToString(operand.shape), " has ", size);
  }
  const auto length = static_cast<int64_t>(values.run_length());
  int64_t end = 0;
  bool fits = values.numbers.size() == length * values.starts->size();
  for (const int64_t start : *values.starts) {
    fits = fits && length > 0 && start >= end && start <= size - length;
    if (fits) end = start + length;
  }
  if (fits) return absl::OkStatus();
  return InvalidField(operand.parameter, "its part is not runs of one length that rise within ",
                      ToString(operand.shape));
}

template <typename T>
absl::StatusOr<Operand> Copied(std::string parameter, Shape shape, std::span<const T> values) {
  std::vector<uint64_t> numbers(values.size());
  std::ranges::transform(values, numbers.begin(), [](T x) { return std::bit_cast<uint64_t>(x); });
  return Operand::From(std::move(parameter), std::move(shape), std::is_integral_v<T>,
                       OwnedValues(std::move(numbers)));
}

}  // namespace

absl::StatusOr<Operand> Operand::Of(std::string parameter, Shape shape,
                                    std::span<const double> values) {
  return Copied(std::move(parameter), std::move(shape), values);
}

absl::StatusOr<Operand> Operand::Of(std::string parameter, Shape shape,
                                    std::span<const int64_t> values) {
  return Copied(std::move(parameter), std::move(shape), values);
}

absl::StatusOr<Operand> Operand::From(std::string parameter, Shape shape, bool integers,
                                      OperandValues values) {
  Operand operand{std::move(parameter), std::move(shape), integers, values.rest_digest};
  TENSORAND_RETURN_IF_ERROR(CheckFit(operand, values));
  const uint64_t length = values.run_length();
  for (size_t run = 0; run * length < values.numbers.size(); ++run) {
    operand.digest += DigestOf(values.numbers.subspan(run * length, length),
                               values.starts ? (*values.starts)[run] : 0);
  }
  std::tie(values.least, values.greatest) = ExtremesOf(values.numbers, integers);
  operand.values = std::make_shared<const OperandValues>(std::move(values));
  return operand;
}

OperandValues OwnedValues(std::vector<uint64_t> numbers) {
  auto owned = std::make_shared<const std::vector<uint64_t>>(std::move(numbers));
  return {.numbers = *owned, .owner = owned};
}

}  // namespace tensorand
