#include "kernels/generator/generator.h"

#include <algorithm>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "kernels/builtin.h"
#include "kernels/generator/strides.h"

namespace tensorand {
namespace {

// Makes a whole tensor that is not row-major into the draw that the stream's library would make.
absl::Status FitToStrides(Recipe& recipe, Shape& strides) {
  TensorSpec& tensor = recipe.tensor;
  const std::string& stream = recipe.start.stream.name;
  TENSORAND_ASSIGN_OR_RETURN(const int64_t span, CheckedSpan(tensor.shape, strides));
  if (recipe.start.stream == StreamId{} || LayoutOf(tensor.shape, strides) == Layout::kRowMajor) {
    return absl::OkStatus();
  }
  const auto refuse = [&](std::string_view what) {
    return InvalidField("out", stream, " cannot fill ", what, "; use a row-major tensor");
  };
  if (!stream.starts_with("torch-")) return refuse("a tensor with these strides");
  const std::vector<size_t> order = OrderInMemory(tensor.shape, strides);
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
  strides = Permuted(strides, order);
  tensor.noncontiguous =
      stream == "torch-cpu" && std::holds_alternative<Normal>(tensor.distribution);
  return absl::OkStatus();
}

}  // namespace

absl::Status Generator::MovePast(const Recipe& recipe, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, BuiltinRegistry().FindStream(state_.stream));
  TENSORAND_ASSIGN_OR_RETURN(state_.position, stream->Advance(state_, recipe, stop));
  return absl::OkStatus();
}

absl::StatusOr<Recipe> Generator::Reserve(const TensorSpec& tensor, const PlanOptions& options,
                                          const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, BuiltinRegistry().Plan(state_, tensor, options));
  TENSORAND_RETURN_IF_ERROR(MovePast(recipe, stop));
  return recipe;
}

absl::StatusOr<BegunDraw> Generator::Begin(const TensorSpec& tensor, const PlanOptions& options,
                                           const Selection& selection, Destination out,
                                           const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  if (out.device != nullptr && out.device->IsCapturing(out.queue)) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "out",
                      "a CUDA graph is being captured, and every replay would give the same ",
                      "values; draw before each replay, or expand a recipe to repeat them");
  }
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, BuiltinRegistry().Plan(state_, tensor, options));
  if (out.strides && std::holds_alternative<All>(selection)) {
    TENSORAND_RETURN_IF_ERROR(FitToStrides(recipe, *out.strides));
  }
  TENSORAND_ASSIGN_OR_RETURN(Fill fill, Fill::Create(recipe, selection, out, stop));
  TENSORAND_RETURN_IF_ERROR(MovePast(recipe, stop));
  return BegunDraw{std::move(recipe), std::move(fill)};
}

}  // namespace tensorand
