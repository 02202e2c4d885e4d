#include "client/cpp/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/cpp/memory.h"
#include "client/cpp/polling.h"
#include "kernels/base/errors.h"
#include "kernels/base/files.h"
#include "proto/address.h"
#include "proto/json.h"
#include "proto/wire.h"

namespace tensorand::client {
namespace {

bool UsesTls(const ClientOptions& options) {
  return options.tls || !options.tls_ca.empty() || !options.tls_cert.empty() ||
         !options.tls_key.empty();
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ClientOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return InvalidField("tls_key", "and tls_cert must be given together");
  }
  grpc::SslCredentialsOptions tls;
  if (!options.tls_ca.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPemFile("tls_ca", options.tls_ca));
  }
  if (!options.tls_cert.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPemFile("tls_cert", options.tls_cert));
    TENSORAND_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPemFile("tls_key", options.tls_key));
  }
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments Arguments(std::string_view address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetMaxReceiveMessageSize(kLargestBatchReply);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1'000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);  // the time allowed for connecting
  // A server that vanishes without closing its socket is found out within the retry period.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 15'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 15'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 15'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Left to tune itself, gRPC reads hundreds of MiB ahead of a slow consumer.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLocalAddress(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace

absl::Status CheckNotForked() {
  static const pid_t kFirstUser = getpid();
  if (getpid() == kFirstUser) return absl::OkStatus();
  return FieldError(absl::StatusCode::kFailedPrecondition, "client",
                    "this process was made by fork() after its parent had connected, which gRPC ",
                    "does not survive; fork first, or exec");
}

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(const ClientOptions& options) {
  TENSORAND_RETURN_IF_ERROR(CheckNotForked());
  if (options.retry_for > absl::Minutes(1)) {
    return InvalidField("retry_for", options.retry_for, " is above the limit of 1m");
  }
  ClientOptions checked = options;
  if (options.token.empty() && !options.token_file.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(checked.token, ReadSmallFile("token_file", options.token_file));
  }
  checked.token = std::string(absl::StripAsciiWhitespace(WithoutByteOrderMark(checked.token)));
  if (!std::ranges::all_of(checked.token, absl::ascii_isgraph)) {
    return InvalidField("token", "may hold only printable ASCII, without spaces");
  }
  if (options.tune_process) {
    PreferReadingOnCallersThreads();
    KeepReadBuffers();
  }
  TENSORAND_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  std::vector<Server> servers;
  for (const std::string_view part : absl::StrSplit(options.server, ',', absl::SkipWhitespace())) {
    std::string address(absl::StripAsciiWhitespace(part));
    if (!checked.token.empty() && !UsesTls(options) && !options.insecure &&
        !IsLocalAddress(address)) {
      return InvalidField("token", "would travel to ", Quoted(address),
                          " unencrypted; use TLS, or else set insecure");
    }
    auto channel = grpc::CreateCustomChannel(address, credentials, Arguments(address));
    servers.push_back({std::move(address), channel, v1::Tensorand::NewStub(channel)});
  }
  if (servers.empty()) return InvalidField("server", "is required, as HOST:PORT or unix:PATH");
  return std::make_shared<Connection>(std::move(checked), std::move(servers));
}

std::shared_ptr<Connection> Connection::Only(size_t server) const {
  auto only = std::make_shared<Connection>(options_, std::vector{servers_[server]});
  only->set_reached();
  return only;
}

}  // namespace tensorand::client
