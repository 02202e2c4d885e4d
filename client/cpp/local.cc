#include "client/cpp/local.h"

#include <algorithm>
#include <utility>

#include "client/cpp/memory.h"
#include "client/cpp/messages.h"
#include "client/local/local.h"
#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "proto/translate.h"
#include "proto/translate_operands.h"

namespace tensorand::client {
namespace {

absl::StatusOr<TensorInfo> Expand(const v1::ExpandRequest& request, const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info,
                             local::Expand(request, {out.bytes, out.device, out.cuda_stream}));
  return Decode(std::move(info));
}

}  // namespace

absl::StatusOr<TensorInfo> Measure(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info, local::Measure(draw.tensor(), draw.delivery()));
  return Decode(std::move(info));
}

absl::StatusOr<TensorInfo> Measure(const Recipe& recipe, const Delivery& delivery) {
  TENSORAND_RETURN_IF_ERROR(CheckFormatVersion(recipe.message().format_version()));
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info,
                             local::Measure(recipe.message().tensor(), Encode(delivery)));
  return Decode(std::move(info));
}

absl::StatusOr<TensorInfo> ExpandLocally(const Recipe& recipe, const Delivery& delivery,
                                         const Buffer& out) {
  return Expand(Encode(recipe, delivery), out);
}

absl::StatusOr<Tensor> ExpandLocally(const Recipe& recipe, const Delivery& delivery) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(recipe, delivery));
  return Filled(info.size_bytes,
                [&](std::span<std::byte> out) { return ExpandLocally(recipe, delivery, {out}); });
}

absl::StatusOr<TensorInfo> ExpandLocallyTo(const Recipe& recipe, const Delivery& delivery,
                                           const Sink& sink) {
  const DefaultFloatEnvironment arithmetic;
  constexpr int64_t kPieceBytes = int64_t{8} << 20;
  v1::TensorInfo described;
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion,
                             local::Prepare(Encode(recipe, delivery), kCpuKind, described));
  TensorInfo info = Decode(std::move(described));
  TENSORAND_ASSIGN_OR_RETURN(const HostBuffer memory, expansion.device().AllocateHost(kPieceBytes));
  TENSORAND_RETURN_IF_ERROR(sink.begin(info));
  for (int64_t done = 0; done < info.size_bytes; done += kPieceBytes) {
    const std::span piece(memory.get(), std::min(kPieceBytes, info.size_bytes - done));
    TENSORAND_RETURN_IF_ERROR(expansion.Read(done, piece));
    TENSORAND_RETURN_IF_ERROR(sink.write(piece));
  }
  return info;
}

absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe, local::Plan(draw.tensor(), draw.source()));
  return Recipe(std::move(recipe));
}

absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request, State& state) {
  if (request.index || request.own_seed) {
    return InvalidField(request.index ? "index" : "seed", "cannot be given together with a state");
  }
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  v1::State moved = state.message();
  TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe,
                             local::Reserve(moved, draw.tensor(), draw.source()));
  state = State(std::move(moved));
  return Recipe(std::move(recipe));
}

absl::StatusOr<TensorInfo> DrawLocally(const DrawRequest& request, const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest draw, Encode(request));
  TENSORAND_RETURN_IF_ERROR(PlaceLocally(draw.source().own_seed().stream(), out, draw));
  v1::ExpandRequest expand;
  TENSORAND_ASSIGN_OR_RETURN(*expand.mutable_recipe(), local::Plan(draw.tensor(), draw.source()));
  RestoreValues(draw.tensor(), *expand.mutable_recipe());
  expand.mutable_delivery()->Swap(draw.mutable_delivery());
  return Expand(expand, out);
}

absl::StatusOr<Tensor> DrawLocally(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(request));
  return Filled(info.size_bytes,
                [&](std::span<std::byte> out) { return DrawLocally(request, {out}); });
}

absl::StatusOr<Recipe> WithOperands(const Recipe& recipe, std::span<const Operand> operands) {
  v1::Recipe filled = recipe.message();
  auto& pinned = *filled.mutable_tensor()->mutable_operands();
  for (const Operand& operand : operands) {
    const auto found = std::ranges::find(pinned, operand.parameter, &v1::Operand::parameter);
    if (found == pinned.end())
      return InvalidField(operand.parameter, "is not a tensor in this recipe");
    if (!std::ranges::equal(operand.shape, found->shape())) {
      return InvalidField(operand.parameter,
                          "has another shape than the one that the recipe was drawn with");
    }
    WriteValues(operand, *found);
  }
  return Recipe(std::move(filled));
}

absl::StatusOr<State> SeededState(const OwnSeed& seed) {
  TENSORAND_ASSIGN_OR_RETURN(v1::State state, local::Seeded(Encode(seed)));
  return State(std::move(state));
}

absl::StatusOr<State> DecodeFrameworkState(std::string_view stream, std::string_view bytes) {
  v1::FrameworkState encoded;
  encoded.set_stream(stream);
  encoded.set_data(bytes);
  TENSORAND_ASSIGN_OR_RETURN(v1::State state, local::DecodeFrameworkState(encoded));
  return State(std::move(state));
}

absl::StatusOr<std::string> EncodeFrameworkState(const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::FrameworkState encoded,
                             local::EncodeFrameworkState(state.message()));
  return encoded.data();
}

}  // namespace tensorand::client
