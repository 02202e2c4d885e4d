#include "client/cpp/transfer.h"

#include <span>
#include <utility>

#include "client/cpp/memory.h"
#include "client/cpp/messages.h"
#include "proto/translate_operands.h"

namespace tensorand::client {
namespace {

// Above this, making one chunk while another is sent gains more than a stream costs.
constexpr int64_t kLargestUnary = int64_t{1} << 20;

// With more than this to come, reading ahead gains more than its thread costs.
constexpr int64_t kMostReadInTurn = int64_t{4} << 20;

absl::Status Damaged(std::string_view how) {
  return absl::UnavailableError(absl::StrCat("the tensor was damaged on its way: ", how));
}

}  // namespace

template <typename Message>
absl::Status Transfer::Accept(Message& message, int64_t start_byte) {
  if (message.crc32c() != Crc32c(message.data())) return Damaged("its CRC32C does not match");
  if (!info_ && !message.info().has_recipe()) return Damaged("it has no recipe");
  const int64_t size = info_ ? info_->size_bytes : message.info().size_bytes();
  if (start_byte != received_ || std::cmp_greater(message.data().size(), size - received_)) {
    return Damaged("a chunk is out of place");
  }
  call_.NoteProgress();
  absl::Status taken;
  if (!info_) taken = sink_.begin(info_.emplace(Decode(std::move(*message.mutable_info()))));
  for (const std::string_view piece : message.data().Chunks()) {
    if (taken.ok()) taken = sink_.write(std::as_bytes(std::span(piece)));
  }
  received_ += static_cast<int64_t>(message.data().size());
  if (!taken.ok()) call_.GiveUp();
  return taken;
}

absl::Status Transfer::AcceptAll(ChunkReader chunks) {
  for (v1::TensorChunk chunk; chunks.Next(chunk);) {
    TENSORAND_RETURN_IF_ERROR(Accept(chunk, chunk.start_byte()));
    if (info_->size_bytes - received_ > kMostReadInTurn) chunks.ReadAhead();
  }
  return absl::OkStatus();
}

absl::Status Transfer::Receive(grpc::ClientReader<v1::TensorChunk>& reader,
                               grpc::ClientContext& context) {
  const absl::Status accepted = AcceptAll({reader, context});
  const absl::Status finished = FromGrpc(reader.Finish());
  TENSORAND_RETURN_IF_ERROR(accepted);
  if (info_ && received_ == info_->size_bytes) return absl::OkStatus();
  return finished.ok() ? Damaged("it ends early") : finished;
}

// Any device gives the same bytes, so the rest comes from the CPU, which every replica has,
// unless the device matters.
v1::ExpandRequest Transfer::Rest(const v1::Delivery& delivery) const {
  v1::ExpandRequest rest;
  *rest.mutable_recipe() = info_->recipe->message();
  RestoreValues(*asked_, *rest.mutable_recipe());
  *rest.mutable_delivery() = delivery;
  if (delivery.no_fallback()) rest.mutable_delivery()->set_run_on(info_->device);
  rest.set_start_byte(received_);
  return rest;
}

absl::StatusOr<TensorInfo> Transfer::Result(absl::Status status) {
  if (status.ok()) return *std::move(info_);
  if (info_ && info_->recipe) return WithRecipe(std::move(status), info_->recipe->message());
  return status;
}

template <typename Request, typename Unary, typename Streamed>
absl::StatusOr<TensorInfo> Transfer::Fetch(const Request& request, int64_t size_bytes, Unary unary,
                                           Streamed streamed) {
  return Result(call_.Retry([&](Stub& stub, grpc::ClientContext& context) -> absl::Status {
    if (info_) return Receive(*stub.StreamExpand(&context, Rest(request.delivery())), context);
    if (size_bytes > kLargestUnary) return Receive(*(stub.*streamed)(&context, request), context);
    v1::Tensor tensor;
    TENSORAND_RETURN_IF_ERROR(FromGrpc((stub.*unary)(&context, request, &tensor)));
    TENSORAND_RETURN_IF_ERROR(Accept(tensor, 0));
    return received_ == info_->size_bytes ? absl::OkStatus() : Damaged("it ends early");
  }));
}

absl::StatusOr<TensorInfo> Transfer::Draw(const v1::DrawRequest& request, int64_t size_bytes) {
  asked_ = &request.tensor();
  return Fetch(request, size_bytes, &Stub::Draw, &Stub::StreamDraw);
}

absl::StatusOr<TensorInfo> Transfer::Expand(const v1::ExpandRequest& request, int64_t size_bytes) {
  asked_ = &request.recipe().tensor();
  return Fetch(request, size_bytes, &Stub::Expand, &Stub::StreamExpand);
}

absl::StatusOr<TensorInfo> Transfer::ReadHeld(v1::ReadHeldRequest request) {
  return Result(call_.Retry([&](Stub& stub, grpc::ClientContext& context) {
    request.set_start_byte(received_);
    return Receive(*stub.ReadHeld(&context, request), context);
  }));
}

absl::StatusOr<TensorInfo> Transfer::Complete(v1::Tensor& tensor,
                                              const v1::DrawBatchRequest::Item& draw) {
  asked_ = &draw.tensor();
  TENSORAND_RETURN_IF_ERROR(sink_.begin(info_.emplace(Decode(std::move(*tensor.mutable_info())))));
  if (!info_->recipe) return Damaged("it has no recipe");
  if (Accept(tensor, 0).ok() && received_ == info_->size_bytes) return Result(absl::OkStatus());
  return Result(call_.Retry([&](Stub& stub, grpc::ClientContext& context) {
    return Receive(*stub.StreamExpand(&context, Rest(draw.delivery())), context);
  }));
}

}  // namespace tensorand::client
