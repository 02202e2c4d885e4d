// A framework's stream is a table, with a row for each distribution. sequential_rows.h and
// launch_rows.h make the rows, and docs/development.md says how to add one.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

// Written as dtypes and lists of them, as in {DType::kBool, kFloatDTypes}.
class DTypes {
 public:
  template <typename... Parts>
  DTypes(const Parts&... parts) {
    (Add(parts), ...);
  }

  std::span<const DType> all() const { return all_; }

 private:
  void Add(DType dtype) { all_.push_back(dtype); }
  void Add(std::span<const DType> dtypes) {
    for (const DType dtype : dtypes) Add(dtype);
  }

  std::vector<DType> all_;
};

// Refuses what a framework cannot honour, beyond the distribution's own Check. In place of a
// parameter that is a tensor, it is given the least value and then the greatest, or the default if
// the host cannot read the values.
class RowCheck {
 public:
  RowCheck() = default;
  RowCheck(absl::Status (*check)(const Recipe&)) : check_(check) {}

  template <typename D>
  RowCheck(absl::Status (*check)(const D&, DType))
      : check_([check](const Recipe& recipe) {
          return check(std::get<D>(recipe.tensor.distribution), recipe.tensor.dtype);
        }) {}

  absl::Status operator()(const Recipe& recipe) const {
    return check_ ? check_(recipe) : absl::OkStatus();
  }

 private:
  std::function<absl::Status(const Recipe&)> check_;
};

// Its functions are given only recipes of its distribution and dtypes.
struct TableRow {
  Distribution distribution;
  DTypes dtypes;
  RowCheck check;
  // Empty if a draw takes only the time to write it. It must not read the operands' values.
  std::function<Cost(const Recipe&)> cost;
  KernelFactory kernel;
  // Where the draw ends. Empty in a stream that moves by one rule for every draw.
  std::function<absl::StatusOr<Position>(const Recipe&, const StopToken&)> advance;
  std::string_view backend = kCpuBackend;  // that `kernel` runs on
  OperandUse operands = OperandUse::kRefused;
  bool has_hardware_arithmetic = false;
  // As `advance`, and writes the whole tensor. Only a row whose values come in order has it.
  std::function<absl::StatusOr<Position>(const Recipe&, std::byte*, const StopToken&)> advance_into;
};

// A distribution may have several rows, for different dtypes.
using Table = std::vector<TableRow>;

// The row of a draw that is computed in the arithmetic that the request asks for.
TableRow InEitherArithmetic(TableRow row);

// Registers those of the table's kernels that run on `backend`.
void AddKernels(Registry& registry, std::string_view stream, const Table& table,
                std::string_view backend);

// A subclass says what a position is, and may add rules that hold for all of its rows.
class TableStream : public Stream {
 public:
  // `table` has the CPU's kernels.
  TableStream(StreamTraits traits, Table table);

  // Adds the stream and those kernels.
  static void Register(Registry& registry, std::unique_ptr<const TableStream> stream);

  OperandUse OperandUseOf(const TensorSpec& tensor) const final;
  absl::Status Resolve(const PlanOptions& options, Recipe& recipe) const override;
  absl::Status Validate(const Recipe& recipe) const override;
  Cost CostOf(const Recipe& recipe) const final;
  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override;
  absl::StatusOr<std::optional<Position>> AdvanceInto(const Recipe& recipe, std::byte* out,
                                                      const StopToken& stop) const override;

 private:
  const TableRow& RowFor(const TensorSpec& tensor) const;

  Table table_;
};

}  // namespace tensorand::frameworks
