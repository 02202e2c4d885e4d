#pragma once

#include <grpcpp/server_builder.h>

namespace tensorand::server {

// Pings find clients that have vanished. Clients may ping in turn, every second and while idle too;
// by default gRPC would close their connections with "too_many_pings".
inline void KeepAlive(grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
}

}  // namespace tensorand::server
