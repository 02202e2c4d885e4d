#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "client/cpp/call.h"
#include "client/cpp/chunk_reader.h"
#include "client/cpp/values.h"

namespace tensorand::client {

// Brings one tensor to a sink, checked, whole and once, however often the connection breaks.
class Transfer {
 public:
  Transfer(Call& call, const Sink& sink) : call_(call), sink_(sink) {}

  // `size_bytes` is what the request selects.
  absl::StatusOr<TensorInfo> Draw(const v1::DrawRequest& request, int64_t size_bytes);
  absl::StatusOr<TensorInfo> Expand(const v1::ExpandRequest& request, int64_t size_bytes);
  absl::StatusOr<TensorInfo> ReadHeld(v1::ReadHeldRequest request);

  // Takes a tensor that came in a batch. If it failed or is damaged, its recipe is expanded again.
  absl::StatusOr<TensorInfo> Complete(v1::Tensor& tensor, const v1::DrawBatchRequest::Item& draw);

 private:
  template <typename Request, typename Unary, typename Streamed>
  absl::StatusOr<TensorInfo> Fetch(const Request& request, int64_t size_bytes, Unary unary,
                                   Streamed streamed);
  v1::ExpandRequest Rest(const v1::Delivery& delivery) const;
  absl::Status Receive(grpc::ClientReader<v1::TensorChunk>& reader, grpc::ClientContext& context);
  absl::Status AcceptAll(ChunkReader chunks);
  template <typename Message>
  absl::Status Accept(Message& message, int64_t start_byte);
  absl::StatusOr<TensorInfo> Result(absl::Status status);

  Call& call_;
  const Sink& sink_;
  std::optional<TensorInfo> info_;
  int64_t received_ = 0;
  const v1::TensorSpec* asked_ = nullptr;  // has the operands' values, which resuming needs
};

}  // namespace tensorand::client
