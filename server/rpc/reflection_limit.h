#pragma once

#include <grpcpp/support/server_interceptor.h>

#include <memory>

namespace tensorand::server {

// Each holds a thread, and needs no token, so they have threads of their own.
inline constexpr int kMostReflectionStreams = 128;

// Cancels the streams of gRPC's reflection service that are beyond their connection's share.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> LimitReflection();

}  // namespace tensorand::server
