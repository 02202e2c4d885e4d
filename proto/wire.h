// What the server and the SDK agree on beyond the messages.
#pragma once

#include <crc32c/crc32c.h>
#include <grpcpp/support/status.h>

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace tensorand {

// gRPC's default limit on a received message.
inline constexpr int64_t kLargestReply = int64_t{4} << 20;

inline constexpr const char* kRecipeTrailer = "tensorand-recipe-bin";
inline constexpr const char* kRequestIdTrailer = "tensorand-request-id-bin";
inline constexpr const char* kStaleReplayTrailer = "tensorand-stale-replay";

// These carry DetailOf(status) as a google.rpc.ErrorInfo. A very long message is cut.
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

inline uint32_t Crc32c(const absl::Cord& data) {
  uint32_t crc = 0;
  for (const std::string_view piece : data.Chunks()) {
    crc = crc32c::Extend(crc, reinterpret_cast<const uint8_t*>(piece.data()), piece.size());
  }
  return crc;
}

}  // namespace tensorand
