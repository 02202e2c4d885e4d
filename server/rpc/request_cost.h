#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstdint>

#include "absl/status/statusor.h"
#include "google/protobuf/descriptor.h"

namespace tensorand::server {

// The most memory that a request takes from its arrival to the end of its call, found without
// parsing it: two bytes on the wire can be two hundred in memory. Refuses lists that are too long.
absl::StatusOr<int64_t> MemoryForRequest(grpc::ByteBuffer& bytes,
                                         const google::protobuf::Descriptor& type);

absl::Status Malformed(const google::protobuf::Descriptor& type);

}  // namespace tensorand::server
