#pragma once

#include <grpcpp/server_context.h>

#include <cstdint>

namespace tensorand::server {

// The same for two running calls only if they came over one connection.
uint64_t ConnectionOf(grpc::ServerContextBase& context);

}  // namespace tensorand::server
