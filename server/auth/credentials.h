// Where the server may listen, and with which credentials.
#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand::server {

// The strings are paths, and may be empty.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens;
  bool insecure = false;
};

// Refuses to face a network without both TLS and authentication, unless told to.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ListeningCredentials(
    std::string_view address, const AccessOptions& options);

}  // namespace tensorand::server
