#include <utility>

#include "client/cpp/call.h"
#include "client/cpp/client.h"
#include "client/cpp/memory.h"
#include "client/cpp/messages.h"
#include "client/cpp/transfer.h"
#include "client/local/local.h"
#include "kernels/dispatch/stream.h"
#include "proto/translate_operands.h"

namespace tensorand::client {
namespace {

// A request with the size of its answer, unless the stream chooses a dtype of another width.
struct MeasuredDraw {
  v1::DrawRequest request;
  int64_t bytes;
};

absl::StatusOr<MeasuredDraw> Prepare(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(const auto info, local::Measure(draw.tensor(), draw.delivery()));
  return MeasuredDraw{std::move(draw), info.size_bytes()};
}

absl::StatusOr<TensorInfo> Send(Call call, const std::string& name_space, MeasuredDraw& draw,
                                const Sink& sink) {
  if (!draw.request.source().has_own_seed()) call.Address(name_space, draw.request);
  return Transfer(call, sink).Draw(draw.request, draw.bytes);
}

absl::StatusOr<v1::Recipe> SendReserve(Call call, const std::string& name_space,
                                       const v1::DrawRequest& draw) {
  v1::ReserveRequest reserve;
  if (draw.tensor().operands().empty()) {
    *reserve.mutable_tensor() = draw.tensor();
  } else {
    TENSORAND_RETURN_IF_ERROR(
        local::Measure(draw.tensor(), draw.delivery(), reserve.mutable_tensor()).status());
  }
  *reserve.mutable_source() = draw.source();
  call.Address(name_space, reserve);
  absl::StatusOr<v1::Recipe> recipe = call.Unary(&Stub::Reserve, reserve);
  if (recipe.ok() || DetailOf(recipe.status()).reason != kOperandValuesNeeded) return recipe;
  *reserve.mutable_tensor() = draw.tensor();
  return call.Unary(&Stub::Reserve, reserve);
}

bool HasNoDType(const v1::DrawRequest& draw) {
  return draw.tensor().dtype() == v1::DTYPE_UNSPECIFIED;
}

absl::StatusOr<std::string> StreamOf(const Client& client, const v1::Source& source,
                                     const CallOptions& call) {
  const auto index = source.has_index() ? std::optional(source.index()) : std::nullopt;
  TENSORAND_ASSIGN_OR_RETURN(
      const std::vector<State> states,
      client.GetState({.device = source.device()}, index, {.timeout = call.timeout}));
  return std::string(states.at(0).stream());
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const ClientOptions& options) {
  TENSORAND_ASSIGN_OR_RETURN(std::shared_ptr<Connection> connection, Connection::Open(options));
  return Client(std::move(connection), options.name_space);
}

absl::StatusOr<Tensor> Client::Draw(const DrawRequest& request, const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(MeasuredDraw draw, Prepare(request));
  TENSORAND_ASSIGN_OR_RETURN(std::shared_ptr<std::byte> memory, Allocate(draw.bytes));
  Sink into;
  const auto begin = [&](const TensorInfo& info) -> absl::Status {
    if (info.size_bytes != draw.bytes) {
      TENSORAND_ASSIGN_OR_RETURN(memory, Allocate(info.size_bytes));
    }
    into = SinkInto(std::span(memory.get(), info.size_bytes));
    return absl::OkStatus();
  };
  const auto write = [&](std::span<const std::byte> piece) { return into.write(piece); };
  TENSORAND_ASSIGN_OR_RETURN(TensorInfo info,
                             Send({*connection_, call}, name_space_, draw, {begin, write}));
  return Tensor(std::move(info), std::move(memory));
}

absl::StatusOr<TensorInfo> Client::DrawInto(const DrawRequest& request, std::span<std::byte> out,
                                            const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(MeasuredDraw draw, Prepare(request));
  Call sent(*connection_, call);
  if (HasNoDType(draw.request) && std::ssize(out) == draw.bytes) {
    sent.ExpectUsualDType();
  } else if (HasNoDType(draw.request)) {
    TENSORAND_ASSIGN_OR_RETURN(const std::string stream,
                               StreamOf(*this, draw.request.source(), call));
    TENSORAND_ASSIGN_OR_RETURN(const v1::TensorInfo info, MeasureOn(stream, draw.request));
    draw.bytes = info.size_bytes();
  }
  TENSORAND_RETURN_IF_ERROR(CheckFits(draw.bytes, out));
  return Send(sent, name_space_, draw, SinkInto(out));
}

absl::StatusOr<TensorInfo> Client::DrawTo(const DrawRequest& request, const Sink& sink,
                                          const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(MeasuredDraw draw, Prepare(request));
  return Send({*connection_, call}, name_space_, draw, sink);
}

absl::StatusOr<std::vector<Tensor>> Client::DrawBatch(std::span<const DrawRequest> requests,
                                                      const CallOptions& call) const {
  v1::DrawBatchRequest batch;
  for (const DrawRequest& request : requests) {
    absl::StatusOr<v1::DrawRequest> draw = Encode(request);
    if (!draw.ok())
      return Prefixed(absl::StrCat("draws[", batch.draws_size(), "]."), draw.status());
    v1::DrawBatchRequest::Item& item = *batch.add_draws();
    item.set_allocated_tensor(draw->release_tensor());
    item.set_allocated_source(draw->release_source());
    item.set_allocated_delivery(draw->release_delivery());
  }
  Call sent(*connection_, call);
  sent.Address(name_space_, batch);
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawBatchResponse reply,
                             sent.TakeLargeReplies().Unary(&Stub::DrawBatch, batch));
  if (reply.tensors_size() != batch.draws_size()) {
    return absl::DataLossError("server: its reply has another number of tensors than the batch");
  }

  std::vector<Tensor> tensors;
  tensors.reserve(requests.size());
  for (v1::Tensor& tensor : *reply.mutable_tensors()) {
    const auto fill = [&](std::span<std::byte> out) -> absl::StatusOr<TensorInfo> {
      const Sink sink = SinkInto(out);
      return Transfer(sent, sink).Complete(tensor, batch.draws(static_cast<int>(tensors.size())));
    };
    TENSORAND_ASSIGN_OR_RETURN(Tensor filled, Filled(tensor.info().size_bytes(), fill));
    tensors.push_back(std::move(filled));
  }
  return tensors;
}

absl::StatusOr<TensorInfo> Client::DrawLocally(const DrawRequest& request, const Buffer& out,
                                               const CallOptions& call) const {
  if (request.own_seed) return client::DrawLocally(request, out);
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest draw, Encode(request));
  TENSORAND_RETURN_IF_ERROR(local::CheckNotCapturing({out.bytes, out.device, out.cuda_stream}));
  Call sent(*connection_, call);
  const absl::Status placed = PlaceLocally("native", out, draw);
  // Only some streams can give these, so the stream must be known before the state moves.
  if (draw.delivery().layout() > v1::LAYOUT_ROW_MAJOR || draw.delivery().no_fallback() ||
      (HasNoDType(draw) && !placed.ok())) {
    TENSORAND_ASSIGN_OR_RETURN(const std::string stream, StreamOf(*this, draw.source(), call));
    TENSORAND_RETURN_IF_ERROR(PlaceLocally(stream, out, draw));
    TENSORAND_RETURN_IF_ERROR(local::Rehearse(draw, stream));
  } else {
    TENSORAND_RETURN_IF_ERROR(placed);
    if (HasNoDType(draw)) sent.ExpectUsualDType();
  }
  v1::ExpandRequest expand;
  *expand.mutable_delivery() = draw.delivery();
  TENSORAND_ASSIGN_OR_RETURN(*expand.mutable_recipe(), SendReserve(sent, name_space_, draw));
  const v1::Recipe reserved = expand.recipe();
  RestoreValues(draw.tensor(), *expand.mutable_recipe());
  absl::StatusOr<v1::TensorInfo> info =
      local::Expand(expand, {out.bytes, out.device, out.cuda_stream});
  if (!info.ok()) return WithRecipe(info.status(), reserved);
  return Decode(*std::move(info));
}

absl::StatusOr<HeldTensor> Client::Hold(const DrawRequest& request,
                                        std::optional<absl::Duration> lease,
                                        const CallOptions& call) const {
  v1::HoldRequest hold;
  TENSORAND_ASSIGN_OR_RETURN(*hold.mutable_draw(), Encode(request));
  if (lease) *hold.mutable_lease() = Encode(*lease);
  Call sent(*connection_, call);
  sent.Address(name_space_, *hold.mutable_draw());
  TENSORAND_ASSIGN_OR_RETURN(const v1::HeldTensor held, sent.Unary(&Stub::Hold, hold));
  return HeldTensor(connection_->Only(sent.server()), name_space_, held);
}

absl::StatusOr<Explanation> Client::Explain(const DrawRequest& request,
                                            const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest draw, EncodeWithExamples(request));
  draw.set_namespace_(name_space_);
  TENSORAND_ASSIGN_OR_RETURN(const v1::Explanation reply,
                             Call(*connection_, call).Unary(&Stub::Explain, draw));
  return Explanation{Decode(reply.kernel()),
                     reply.generator(),
                     Decode(reply.info()),
                     {reply.reasons().begin(), reply.reasons().end()}};
}

absl::StatusOr<Recipe> Client::Reserve(const DrawRequest& request, const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe,
                             SendReserve({*connection_, call}, name_space_, draw));
  return Recipe(std::move(recipe));
}

absl::StatusOr<Block> Client::ReserveBlock(uint64_t size, std::string_view device,
                                           std::optional<int64_t> index,
                                           const CallOptions& call) const {
  v1::ReserveBlockRequest request;
  request.set_size(size);
  request.set_device(device);
  if (index) request.set_index(*index);
  Call sent(*connection_, call);
  sent.Address(name_space_, request);
  TENSORAND_ASSIGN_OR_RETURN(const v1::Block block, sent.Unary(&Stub::ReserveBlock, request));
  return Block{State(block.start()), block.end_offset()};
}

absl::StatusOr<Tensor> Client::Expand(const Recipe& recipe, const Delivery& delivery,
                                      const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(recipe, delivery));
  return Filled(info.size_bytes,
                [&](std::span<std::byte> out) { return ExpandInto(recipe, delivery, out, call); });
}

absl::StatusOr<TensorInfo> Client::ExpandInto(const Recipe& recipe, const Delivery& delivery,
                                              std::span<std::byte> out,
                                              const CallOptions& call) const {
  return ExpandTo(recipe, delivery, SinkInto(out), call);
}

absl::StatusOr<TensorInfo> Client::ExpandTo(const Recipe& recipe, const Delivery& delivery,
                                            const Sink& sink, const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(recipe, delivery));
  v1::ExpandRequest request = Encode(recipe, delivery);
  TENSORAND_RETURN_IF_ERROR(
      CutOperands(request.delivery(), *request.mutable_recipe()->mutable_tensor()));
  Call sent(*connection_, call);
  return Transfer(sent, sink).Expand(request, info.size_bytes);
}

}  // namespace tensorand::client
