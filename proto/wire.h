// What the server and the SDK agree on beyond the messages.
#pragma once

#include <grpcpp/support/status.h>

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "kernels/base/crc32c.h"

namespace tensorand {

// gRPC's default limit on a received message.
inline constexpr int64_t kLargestReply = int64_t{4} << 20;

inline constexpr const char* kRecipeTrailer = "tensorand-recipe-bin";
inline constexpr const char* kRequestIdTrailer = "tensorand-request-id-bin";

// The namespace's revision after the caller's own last seed, set or switch: see service.proto.
inline constexpr const char* kRevisionHeader = "tensorand-revision";

// A client that takes larger messages than kLargestReply may say so, to make room for the recipes
// of a batch. Those of a sequential stream have 2.5 kB each.
inline constexpr const char* kLargestReplyHeader = "tensorand-max-reply-bytes";

// The client has made room for the usual dtype, so a stream whose default is another must refuse.
inline constexpr const char* kUsualDTypeHeader = "tensorand-usual-dtype";
inline constexpr int kLargestBatchReply = 64 << 20;

// These carry DetailOf(status) as a google.rpc.ErrorInfo. A very long message is cut.
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

inline uint32_t Crc32c(const absl::Cord& data) {
  uint32_t crc = 0;
  for (const std::string_view piece : data.Chunks()) crc = Crc32c(piece, crc);
  return crc;
}

}  // namespace tensorand
