#include "client/local/local.h"

#include <cstdint>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "kernels/builtin.h"
#include "kernels/dispatch/fork.h"
#include "kernels/generator/this_process.h"
#include "kernels/selection/operand_checks.h"
#include "kernels/selection/operand_part.h"
#include "proto/requests.h"
#include "proto/translate.h"
#include "proto/translate_distribution.h"
#include "proto/translate_operands.h"

namespace tensorand::local {
namespace {

absl::StatusOr<Device*> FindDevice(std::string_view text, std::string_view field) {
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(text, field));
  return ThisProcess().Find(name, field);
}

absl::Status CheckSize(int64_t needed, const Buffer& out) {
  if (std::ssize(out.bytes) == needed) return absl::OkStatus();
  return InvalidField("out", "has ", out.bytes.size(), " bytes, but the tensor has ", needed);
}

absl::Status ReadDelivery(const v1::Delivery& delivery, Selection& selection, Destination& out) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("delivery", delivery));
  TENSORAND_ASSIGN_OR_RETURN(selection, FromProto(delivery.selection()));
  TENSORAND_ASSIGN_OR_RETURN(out.layout, FromProto(delivery.layout()));
  out.allow_fallback = !delivery.no_fallback();
  if (!delivery.run_on().empty()) {
    TENSORAND_ASSIGN_OR_RETURN(out.run_on, FindDevice(delivery.run_on(), "run_on"));
  }
  return absl::OkStatus();
}

absl::Status ReadBuffer(const Buffer& buffer, Destination& out) {
  TENSORAND_ASSIGN_OR_RETURN(out.device, FindDevice(buffer.device, "out"));
  out.bytes = buffer.bytes;
  out.queue = buffer.cuda_stream;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TensorSpec> CutOperands(const v1::TensorSpec& tensor,
                                           const v1::Selection& selection, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(TensorSpec spec, FromProto(tensor));
  TENSORAND_ASSIGN_OR_RETURN(const Selection chosen, FromProto(selection));
  TENSORAND_RETURN_IF_ERROR(CheckWholeOperands(spec, stop));
  TENSORAND_ASSIGN_OR_RETURN(spec, WithOperandsCut(std::move(spec), chosen, stop));
  auto cut = Written<v1::TensorSpec>(spec);
  cut.set_dtype(tensor.dtype());
  return cut;
}

absl::StatusOr<v1::DType> DTypeOn(std::string_view stream, const v1::TensorSpec& tensor) {
  if (tensor.dtype() != v1::DTYPE_UNSPECIFIED) return tensor.dtype();
  TENSORAND_ASSIGN_OR_RETURN(const Distribution distribution, ReadDistribution(tensor));
  TENSORAND_ASSIGN_OR_RETURN(const StreamId id, BuiltinRegistry().ParseStream(stream));
  TENSORAND_ASSIGN_OR_RETURN(const Stream* found, BuiltinRegistry().FindStream(id));
  return static_cast<v1::DType>(found->DefaultDType(distribution));
}

absl::StatusOr<v1::TensorInfo> Measure(const v1::TensorSpec& tensor, const v1::Delivery& delivery,
                                       v1::TensorSpec* pinned, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorSpec spec, FromProto(tensor));
  TENSORAND_ASSIGN_OR_RETURN(const Region region, ReadRegion(delivery, spec.shape));
  TENSORAND_RETURN_IF_ERROR(SelectedBytes(region, spec.dtype).status());
  TENSORAND_RETURN_IF_ERROR(CheckOperands(spec, region, stop));
  if (pinned != nullptr) {
    ToProtoWithoutValues(spec, *pinned);
    pinned->set_dtype(tensor.dtype());
  }
  v1::TensorInfo info;
  Describe(region, spec.dtype, info);
  return info;
}

absl::Status CheckBuffer(const v1::TensorInfo& measured, const v1::Delivery& delivery,
                         const Buffer& out) {
  TENSORAND_RETURN_IF_ERROR(CheckSize(measured.size_bytes(), out));
  const auto dtype = static_cast<DType>(measured.dtype());
  const int64_t alignment = SizeOf(dtype) / (IsComplex(dtype) ? 2 : 1);
  if (reinterpret_cast<uintptr_t>(out.bytes.data()) % alignment != 0) {
    return InvalidField("out", "is not aligned for ", Name(dtype));
  }
  TENSORAND_RETURN_IF_ERROR(FindDevice(out.device, "out").status());
  return FindDevice(delivery.run_on(), "run_on").status();
}

absl::Status CheckNotCapturing(const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(const Device* home, FindDevice(out.device, "out"));
  if (!home->IsCapturing(out.cuda_stream)) return absl::OkStatus();
  return FieldError(absl::StatusCode::kFailedPrecondition, "out",
                    "a CUDA graph is being captured, and every replay would give the same values; ",
                    "draw before each replay, or give a seed or a recipe to repeat them");
}

absl::Status Rehearse(const v1::DrawRequest& draw, std::string_view stream) {
  v1::Source source = draw.source();
  source.mutable_own_seed()->set_seed(0);
  source.mutable_own_seed()->set_stream(stream);
  v1::ExpandRequest expand;
  *expand.mutable_delivery() = draw.delivery();
  TENSORAND_ASSIGN_OR_RETURN(*expand.mutable_recipe(), Plan(draw.tensor(), source));
  RestoreValues(draw.tensor(), *expand.mutable_recipe());
  v1::TensorInfo unused;
  return Prepare(expand, "", unused).status();
}

absl::StatusOr<v1::State> Seeded(const v1::OwnSeed& seed) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, ReadOwnSeed(seed, BuiltinRegistry()));
  TENSORAND_RETURN_IF_ERROR(BuiltinRegistry().Validate(state));
  return Written<v1::State>(state);
}

absl::StatusOr<v1::State> Fork(const v1::State& parent, std::string_view label) {
  TENSORAND_ASSIGN_OR_RETURN(const State read, FromProto(parent, BuiltinRegistry()));
  TENSORAND_ASSIGN_OR_RETURN(const State child, tensorand::Fork(BuiltinRegistry(), read, label));
  return Written<v1::State>(child);
}

absl::StatusOr<Generator> GeneratorAt(const v1::State& state) {
  TENSORAND_ASSIGN_OR_RETURN(State start, FromProto(state, BuiltinRegistry()));
  return Generator(std::move(start));
}

v1::State StateOf(const Generator& generator) { return Written<v1::State>(generator.state()); }

absl::StatusOr<v1::Recipe> Plan(const v1::TensorSpec& tensor, const v1::Source& source,
                                const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  const Registry& registry = BuiltinRegistry();
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw,
                             ReadReservationRequest(tensor, source, registry));
  TENSORAND_RETURN_IF_ERROR(CheckWholeOperands(draw.tensor, stop));
  if (!draw.own_state) return InvalidField("seed", "is required where there is no server");
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe,
                             registry.Plan(*draw.own_state, draw.tensor, draw.options));
  return Written<v1::Recipe>(recipe);
}

absl::StatusOr<Draw> Read(const v1::DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(
      ReservationRequest wanted,
      ReadReservationRequest(request.tensor(), request.source(), BuiltinRegistry()));
  Draw draw{std::move(wanted.tensor), wanted.options};
  TENSORAND_RETURN_IF_ERROR(ReadDelivery(request.delivery(), draw.selection, draw.out));
  return draw;
}

absl::StatusOr<BegunDraw> Begin(Generator& from, const v1::DrawRequest& request, const Buffer& out,
                                const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(Draw draw, Read(request));
  TENSORAND_RETURN_IF_ERROR(ReadBuffer(out, draw.out));
  return from.Begin(draw.tensor, draw.options, draw.selection, std::move(draw.out), stop);
}

absl::StatusOr<v1::Recipe> Reserve(Generator& from, const v1::TensorSpec& tensor,
                                   const v1::Source& source, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw,
                             ReadReservationRequest(tensor, source, BuiltinRegistry()));
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, from.Reserve(draw.tensor, draw.options, stop));
  return Written<v1::Recipe>(recipe);
}

absl::StatusOr<Expansion> Prepare(const v1::ExpandRequest& request, std::string_view usual,
                                  v1::TensorInfo& info, const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  const v1::Delivery& delivery = request.delivery();
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, FromProto(request.recipe(), BuiltinRegistry()));
  TENSORAND_ASSIGN_OR_RETURN(Region region, ReadRegion(delivery, recipe.tensor.shape));
  TENSORAND_RETURN_IF_ERROR(SelectedBytes(region, recipe.tensor.dtype).status());
  TENSORAND_ASSIGN_OR_RETURN(
      Device* const device,
      FindDevice(delivery.run_on().empty() ? usual : delivery.run_on(), "run_on"));
  TENSORAND_ASSIGN_OR_RETURN(
      Expansion expansion,
      Expansion::Create(BuiltinRegistry(), recipe, std::move(region),
                        {*device, ThisProcess().cpu(), !delivery.no_fallback()}, stop));
  Describe(recipe, expansion, info);
  return expansion;
}

absl::StatusOr<BegunDraw> Begin(const v1::ExpandRequest& request, const Buffer& out,
                                const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, FromProto(request.recipe(), BuiltinRegistry()));
  Selection selection;
  Destination destination;
  TENSORAND_RETURN_IF_ERROR(ReadDelivery(request.delivery(), selection, destination));
  TENSORAND_RETURN_IF_ERROR(ReadBuffer(out, destination));
  TENSORAND_ASSIGN_OR_RETURN(Fill fill, Fill::Create(recipe, selection, destination, stop));
  return BegunDraw{std::move(recipe), std::move(fill)};
}

v1::TensorInfo InfoOf(const BegunDraw& draw) {
  v1::TensorInfo info;
  Describe(draw.recipe, draw.fill.expansion(), info);
  return info;
}

absl::StatusOr<v1::TensorInfo> Run(BegunDraw& draw, const StopToken& stop) {
  TENSORAND_RETURN_IF_ERROR(draw.fill.Run(stop));
  return InfoOf(draw);
}

absl::StatusOr<v1::TensorInfo> Expand(const v1::ExpandRequest& request, const Buffer& out,
                                      const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(BegunDraw draw, Begin(request, out, stop));
  return Run(draw, stop);
}

absl::StatusOr<v1::State> DecodeFrameworkState(const v1::FrameworkState& state) {
  TENSORAND_ASSIGN_OR_RETURN(const State decoded,
                             BuiltinRegistry().DecodeFrameworkState(state.stream(), state.data()));
  return Written<v1::State>(decoded);
}

absl::StatusOr<v1::FrameworkState> EncodeFrameworkState(const v1::State& state) {
  TENSORAND_ASSIGN_OR_RETURN(const State read, FromProto(state, BuiltinRegistry()));
  v1::FrameworkState encoded;
  encoded.set_stream(ToString(read.stream));
  TENSORAND_ASSIGN_OR_RETURN(*encoded.mutable_data(), BuiltinRegistry().EncodeFrameworkState(read));
  return encoded;
}

}  // namespace tensorand::local
