#include "kernels/generator/generator.h"

#include <algorithm>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "kernels/builtin.h"
#include "kernels/generator/strides.h"
#include "kernels/selection/operand_checks.h"

namespace tensorand {
namespace {

// Makes a whole tensor that is not row-major into the draw that the stream's library would make.
// Returns the new order of its dimensions, or none if they stay.
absl::StatusOr<std::vector<size_t>> FitToStrides(Recipe& recipe, const Shape& strides) {
  TensorSpec& tensor = recipe.tensor;
  const std::string& stream = recipe.start.stream.name;
  if (recipe.start.stream == StreamId{}) return std::vector<size_t>();
  TENSORAND_ASSIGN_OR_RETURN(const int64_t span, CheckedSpan(tensor.shape, strides));
  if (LayoutOf(tensor.shape, strides) == Layout::kRowMajor) return std::vector<size_t>();
  const auto refuse = [&](std::string_view what) {
    return InvalidField("out", stream, " cannot fill ", what, "; use a row-major tensor");
  };
  if (!stream.starts_with("torch-")) return refuse("a tensor with these strides");
  std::vector<size_t> order = OrderInMemory(tensor.shape, strides);
  const bool permuted = !std::ranges::is_sorted(order);
  if (permuted && tensor.diagonal) return refuse("a transposed tensor with a diagonal");
  if (permuted && !tensor.operands.empty()) return refuse("a transposed tensor from tensors");
  if (permuted && std::holds_alternative<Permutation>(tensor.distribution)) {
    return refuse("a transposed tensor with a permutation");
  }
  if (std::holds_alternative<TruncatedNormal>(tensor.distribution)) {
    return refuse("a tensor with these strides with a truncated normal");
  }
  // PyTorch would split the launch by the bytes that it reaches over.
  if (stream == "torch-cuda" && span > ElementCount(tensor.shape) &&
      absl::int128{span - 1} * SizeOf(tensor.dtype) >= INT32_MAX) {
    return refuse("a tensor with gaps over more than 2 GiB");
  }
  tensor.shape = Permuted(tensor.shape, order);
  tensor.noncontiguous =
      stream == "torch-cpu" && std::holds_alternative<Normal>(tensor.distribution);
  return order;
}

Box Permuted(Box box, const std::vector<size_t>& order) {
  box.ranges.resize(order.size());
  Box permuted;
  for (const size_t dimension : order) permuted.ranges.push_back(box.ranges[dimension]);
  return permuted;
}

}  // namespace

Generator::Generator(State state)
    : state_(std::move(state)), stream_(BuiltinRegistry().FindStream(state_.stream).value()) {}

absl::Status Generator::MovePast(const Recipe& recipe, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(state_.position, stream_->Advance(state_, recipe, stop));
  return absl::OkStatus();
}

absl::StatusOr<Recipe> Generator::Reserve(const TensorSpec& tensor, const PlanOptions& options,
                                          const StopToken& stop, const Shape* whole_strides) {
  const DefaultFloatEnvironment arithmetic;
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, BuiltinRegistry().Plan(state_, tensor, options));
  if (whole_strides != nullptr) {
    TENSORAND_RETURN_IF_ERROR(FitToStrides(recipe, *whole_strides).status());
  }
  TENSORAND_RETURN_IF_ERROR(CheckWholeOperands(recipe.tensor, stop));
  TENSORAND_RETURN_IF_ERROR(MovePast(recipe, stop));
  return recipe;
}

absl::StatusOr<BegunDraw> Generator::Begin(const TensorSpec& tensor, const PlanOptions& options,
                                           const Selection& selection, Destination out,
                                           const StopToken& stop, const Shape* whole_strides) {
  const DefaultFloatEnvironment arithmetic;
  if (out.device != nullptr && out.device->IsCapturing(out.queue)) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "out",
                      "a CUDA graph is being captured, and every replay would give the same ",
                      "values; draw before each replay, or expand a recipe to repeat them");
  }
  absl::StatusOr<Recipe> planned = BuiltinRegistry().Plan(state_, tensor, options);
  TENSORAND_RETURN_IF_ERROR(planned.status());
  Recipe& recipe = *planned;
  std::optional<Selection> reordered;
  if (out.strides && (whole_strides != nullptr || std::holds_alternative<All>(selection))) {
    const Shape& whole = whole_strides != nullptr ? *whole_strides : *out.strides;
    TENSORAND_ASSIGN_OR_RETURN(const auto order, FitToStrides(recipe, whole));
    if (!order.empty() && order.size() == out.strides->size()) {
      out.strides = Permuted(*out.strides, order);
      if (const Box* box = std::get_if<Box>(&selection)) reordered = Permuted(*box, order);
    }
  }
  TENSORAND_ASSIGN_OR_RETURN(Fill fill,
                             Fill::Create(recipe, reordered ? *reordered : selection, out, stop));
  std::optional<Position> end;
  std::byte* memory = fill.plain_memory();
  if (memory != nullptr && std::holds_alternative<All>(selection) && !tensor.diagonal) {
    TENSORAND_ASSIGN_OR_RETURN(end, stream_->AdvanceInto(recipe, memory, stop));
  }
  if (end) {
    state_.position = *std::move(end);
    fill.MarkWritten();
  } else {
    TENSORAND_RETURN_IF_ERROR(MovePast(recipe, stop));
  }
  return BegunDraw{std::move(recipe), std::move(fill)};
}

}  // namespace tensorand
