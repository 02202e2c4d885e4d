#include "kernels/streams/engines/stream_table.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/selection/operand_checks.h"
#include "kernels/selection/operand_map.h"

namespace tensorand::frameworks {
namespace {

absl::Status ValuesNeeded(const Operand& operand, const Recipe& recipe, std::string_view purpose) {
  return WithReason(kOperandValuesNeeded,
                    InvalidField(operand.parameter, recipe.start.stream.name, " needs all of its ",
                                 "values to ", purpose, " a ", Name(recipe.tensor.distribution),
                                 " draw; give the whole tensor"));
}

bool IsReadable(const Operand& operand) {
  return operand.values != nullptr && !operand.values->on_gpu;
}

// One element's `low` may be above another's `high`. CheckOperands compares each with its own.
template <typename D>
bool HasCrossedBounds([[maybe_unused]] const D& extreme) {
  if constexpr (requires { extreme.high <= extreme.low; }) return extreme.high <= extreme.low;
  return false;
}

absl::Status CheckWithOperands(const TableRow& row, const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  for (const Operand& operand : tensor.operands) {
    if (row.operands != OperandUse::kByElement && operand.values != nullptr && !IsWhole(operand)) {
      return ValuesNeeded(operand, recipe, "make any part of");
    }
  }
  if (!std::ranges::all_of(tensor.operands, IsReadable)) return row.check(recipe);
  TENSORAND_RETURN_IF_ERROR(ArgumentMaps::Of(tensor).status());
  Recipe corner = recipe;
  return CheckExtremes(tensor, [&](const Distribution& extreme) {
    if (std::visit([](const auto& numbers) { return HasCrossedBounds(numbers); }, extreme)) {
      return absl::OkStatus();
    }
    TENSORAND_RETURN_IF_ERROR(
        std::visit([&](const auto& numbers) { return numbers.Check(tensor.dtype, 1); }, extreme));
    corner.tensor.distribution = extreme;
    return row.check(corner);
  });
}

}  // namespace

TableRow InEitherArithmetic(TableRow row) {
  row.has_hardware_arithmetic = true;
  return row;
}

void AddKernels(Registry& registry, std::string_view stream, const Table& table,
                std::string_view backend) {
  for (const TableRow& row : table) {
    if (row.backend != backend) continue;
    registry.AddKernels(stream, Name(row.distribution), row.dtypes.all(), backend, row.kernel);
  }
}

TableStream::TableStream(StreamTraits traits, Table table)
    : Stream(traits), table_(std::move(table)) {}

void TableStream::Register(Registry& registry, std::unique_ptr<const TableStream> stream) {
  const TableStream& added = *stream;
  registry.AddStream(std::move(stream));
  AddKernels(registry, added.key(), added.table_, kCpuBackend);
}

const TableRow& TableStream::RowFor(const TensorSpec& tensor) const {
  for (const TableRow& row : table_) {
    if (row.distribution.index() != tensor.distribution.index()) continue;
    if (std::ranges::count(row.dtypes.all(), tensor.dtype) > 0) return row;
  }
  std::abort();  // The common checks refuse what has no kernel.
}

OperandUse TableStream::OperandUseOf(const TensorSpec& tensor) const {
  return RowFor(tensor).operands;
}

absl::Status TableStream::Resolve(const PlanOptions& options, Recipe& recipe) const {
  if (RowFor(recipe.tensor).has_hardware_arithmetic) recipe.arithmetic = options.arithmetic;
  return absl::OkStatus();
}

absl::Status TableStream::Validate(const Recipe& recipe) const {
  const TableRow& row = RowFor(recipe.tensor);
  if (recipe.arithmetic != Arithmetic::kPortable && !row.has_hardware_arithmetic) {
    return InvalidField("arithmetic", traits().name, " ", Name(row.distribution),
                        " is always portable");
  }
  return recipe.tensor.operands.empty() ? row.check(recipe) : CheckWithOperands(row, recipe);
}

Cost TableStream::CostOf(const Recipe& recipe) const {
  const TableRow& row = RowFor(recipe.tensor);
  return row.cost ? row.cost(recipe) : Cost{};
}

absl::StatusOr<Position> TableStream::Advance(const State& state, const Recipe& recipe,
                                              const StopToken& stop) const {
  if (recipe.op_seeded) return state.position;
  const TableRow& row = RowFor(recipe.tensor);
  for (const Operand& operand : recipe.tensor.operands) {
    if (row.operands == OperandUse::kInOrder && !(IsWhole(operand) && IsReadable(operand))) {
      return ValuesNeeded(operand, recipe, "find the end of");
    }
  }
  return row.advance(recipe, stop);
}

absl::StatusOr<std::optional<Position>> TableStream::AdvanceInto(const Recipe& recipe,
                                                                 std::byte* out,
                                                                 const StopToken& stop) const {
  const TableRow& row = RowFor(recipe.tensor);
  if (!row.advance_into || recipe.op_seeded) return std::nullopt;
  // A long draw that can seek finds its end at once, and many threads can write it.
  constexpr int64_t kLeastLong = int64_t{1} << 14;
  if (ElementCount(recipe.tensor.shape) >= kLeastLong && row.cost(recipe).seek_words != 0) {
    return std::nullopt;
  }
  return row.advance_into(recipe, out, stop);
}

}  // namespace tensorand::frameworks
