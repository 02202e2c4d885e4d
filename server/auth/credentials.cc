#include "server/auth/credentials.h"

#include <string>

#include "kernels/base/errors.h"
#include "kernels/base/files.h"
#include "proto/address.h"

namespace tensorand::server {

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ListeningCredentials(
    std::string_view address, const AccessOptions& options) {
  const bool has_tls = !options.tls_cert.empty();
  const bool checks_certificates = !options.tls_client_ca.empty();
  if (has_tls == options.tls_key.empty()) {
    return InvalidField("tls-key", "and --tls-cert must be given together");
  }
  if (checks_certificates && !has_tls) {
    return InvalidField("tls-client-ca", "needs --tls-cert and --tls-key");
  }
  const bool is_protected = has_tls && (checks_certificates || !options.tokens.empty());
  if (!is_protected && !options.insecure && !IsLocalAddress(address)) {
    return InvalidField("listen", Quoted(address), " is not loopback, so it needs TLS ",
                        "(--tls-cert, --tls-key) and authentication (--tokens or ",
                        "--tls-client-ca), or else --insecure");
  }
  if (!has_tls) return grpc::InsecureServerCredentials();

  grpc::SslServerCredentialsOptions tls(
      checks_certificates ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                          : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  auto& identity = tls.pem_key_cert_pairs.emplace_back();
  TENSORAND_ASSIGN_OR_RETURN(identity.cert_chain, ReadPemFile("tls-cert", options.tls_cert));
  TENSORAND_ASSIGN_OR_RETURN(identity.private_key, ReadPemFile("tls-key", options.tls_key));
  if (checks_certificates) {
    TENSORAND_ASSIGN_OR_RETURN(tls.pem_root_certs,
                               ReadPemFile("tls-client-ca", options.tls_client_ca));
  }
  return grpc::SslServerCredentials(tls);
}

}  // namespace tensorand::server
