#include "server/rpc/connection.h"

#include <grpc/grpc_security.h>

namespace tensorand::server {

// All peers of a Unix socket have one name, but each handshake leaves a context of its own.
uint64_t ConnectionOf(grpc::ServerContextBase& context) {
  grpc_auth_context* handshake = grpc_call_auth_context(context.c_call());
  const auto identity = reinterpret_cast<uintptr_t>(handshake);
  grpc_auth_context_release(handshake);
  return identity;
}

}  // namespace tensorand::server
