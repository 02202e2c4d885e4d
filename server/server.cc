#include "server/server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "kernels/backends/plugin/loader.h"
#include "kernels/base/errors.h"
#include "kernels/base/version.h"
#include "kernels/builtin.h"
#include "server/auth/credentials.h"
#include "server/every_second.h"
#include "server/keepalive.h"
#include "server/rpc/reflection_limit.h"
#include "server/rpc/service.h"
#include "server/sockets.h"

namespace tensorand::server {

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  TENSORAND_ASSIGN_OR_RETURN(const auto credentials,
                             ListeningCredentials(options.listen, options.access));
  TENSORAND_ASSIGN_OR_RETURN(AccessPolicy access,
                             AccessPolicy::Load(options.access.tokens, options.store.quota));
  std::unique_ptr<Server> server(new Server(options, std::move(access)));
  TENSORAND_RETURN_IF_ERROR(server->OpenStore());
  TENSORAND_RETURN_IF_ERROR(server->LoadDevices());
  server->Observe();
  TENSORAND_RETURN_IF_ERROR(
      ListenIfFree("listen", options.listen, [&] { return server->Listen(credentials); }));
  if (!options.health_listen.empty()) {
    TENSORAND_RETURN_IF_ERROR(ListenIfFree("health-listen", options.health_listen,
                                           [&] { return server->ListenForHealthChecks(); }));
  }
  server->Announce();
  return server;
}

Server::Server(const ServerOptions& options, AccessPolicy access)
    : options_(options),
      log_(options.log_calls),
      access_(std::move(access)),
      devices_(options.threads),
      registry_(MakeBuiltinRegistry()),
      resources_(registry_, devices_, options_.limits, options_.store.rules),
      held_tensors_(options.holding) {}

// The store reports to the metrics and to the health services, and the metrics read the store.
Server::~Server() {
  if (grpc_ != nullptr) grpc_->Shutdown(std::chrono::system_clock::now());
  if (metrics_ != nullptr) metrics_->StopListening();
  store_.reset();
}

absl::Status Server::OpenStore() {
  TENSORAND_ASSIGN_OR_RETURN(store_,
                             RunningStore::Open(options_.store, registry_,
                                                std::bind_front(&AccessPolicy::QuotaOf, &access_)));
  return absl::OkStatus();
}

absl::Status Server::LoadDevices() {
  for (const std::string& plugin : options_.plugins) {
    TENSORAND_RETURN_IF_ERROR(LoadPlugin(plugin, registry_, devices_));
  }
  devices_.All();  // Loading a GPU's driver takes seconds, which no call should wait for.
  return absl::OkStatus();
}

void Server::Observe() {
  std::vector<std::string> devices;
  for (const Device* device : devices_.All()) devices.push_back(device->info().name.ToString());
  metrics_ = std::make_unique<Metrics>(MethodNames(), devices);
  metrics_->Watch("tensorand_streams", "Open streams.",
                  [this] { return resources_.streams.used(); });
  metrics_->Watch("tensorand_memory_used_bytes", "What calls have taken of the memory budget.",
                  [this] { return resources_.memory.used(); });
  metrics_->Watch("tensorand_memory_budget_bytes", "The memory budget.",
                  [this] { return options_.limits.memory_budget; });
  metrics_->Watch("tensorand_held_bytes", "Held tensors, on all devices.",
                  [this] { return held_tensors_.used_bytes(); });
  metrics_->Watch("tensorand_dropped_log_lines_total",
                  "Lines that the log's reader had no room for.",
                  [this] { return log_.dropped_lines(); });
  store_->ReportTo({*metrics_, log_, std::bind_front(&Server::SetServing, this)});
}

// Once draining has shut the health services down, gRPC ignores this.
void Server::SetServing(bool serving) {
  if (!listening_) return;
  grpc_->GetHealthCheckService()->SetServingStatus(serving);
  if (health_ != nullptr) health_->SetServing(serving);
}

absl::Status Server::Listen(const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  if (!options_.metrics_listen.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(metrics_address_, metrics_->Listen(options_.metrics_listen));
  }
  service_ = MakeService(store_->generators(), held_tensors_,
                         {resources_, access_, options_.store.request_id_ttl, *metrics_, log_});

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options_.listen, credentials, &port);
  builder.RegisterService(service_.get());
  builder.SetMaxReceiveMessageSize(options_.limits.max_request_bytes);
  // Otherwise a second server would share the port, and clients would reach either.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);  // Nothing reads its counts.
  KeepAlive(builder);

  // Probing would open every stream's window to megabytes, for requests that we have not asked for.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS, MakeRoomForConnections());
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> interceptors;
  interceptors.push_back(LimitReflection());
  builder.experimental().SetInterceptorCreators(std::move(interceptors));

  // A call holds a thread. Our budgets share them out; gRPC's own limit, which refuses whoever
  // comes next, leaves room for the calls that we are refusing.
  constexpr int kIdleThreads = 128;
  constexpr int kRefusingThreads = 1024;
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(static_cast<int>(
      std::min<int64_t>(int64_t{options_.limits.max_streams} + options_.limits.max_small_calls +
                            kMostReflectionStreams + kRefusingThreads,
                        std::numeric_limits<int>::max())));
  quota.Resize(options_.limits.memory_budget);
  builder.SetResourceQuota(quota);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);

  grpc_ = builder.BuildAndStart();
  if (grpc_ == nullptr || port == 0) {
    return FieldError(
        absl::StatusCode::kUnavailable, "listen", "cannot listen on ", Quoted(options_.listen),
        "; it is in use or is not HOST:PORT or unix:PATH",
        options_.access.tls_cert.empty() ? "" : ", or the certificate and key do not match");
  }
  grpc_->GetHealthCheckService()->SetServingStatus("tensorand.v1.Tensorand", true);
  address_ = WithChosenPort(options_.listen, port);
  return absl::OkStatus();
}

absl::Status Server::ListenForHealthChecks() {
  TENSORAND_ASSIGN_OR_RETURN(health_, HealthPort::Open(options_.health_listen));
  return absl::OkStatus();
}

void Server::Announce() {
  LogLine started;
  started.set_metrics_listen(metrics_address_);
  if (health_ != nullptr) started.set_health_listen(health_->address());
  started.set_listen(address_);
  started.set_version(kVersion);
  log_.Write(Log::Level::kInfo, "started", std::move(started));
  log_.TakeLibraryMessages();
  for (const auto& [name, reason] : devices_.Unusable()) {
    log_.Write(Log::Level::kWarning, "device_unusable", absl::StrCat(name, ": ", reason));
  }
  listening_ = true;
  store_->StartUpkeep();
  lease_keeper_ = EverySecond([this](const std::stop_token&) { held_tensors_.ReleaseExpired(); });
}

void Server::Drain() {
  grpc_->GetHealthCheckService()->Shutdown();
  if (health_ != nullptr) health_->ReportNotServing();
  log_.Write(Log::Level::kInfo, "draining");
  absl::SleepFor(options_.drain_delay);
  grpc_->Shutdown(absl::ToChronoTime(absl::Now() + options_.drain_timeout));
  log_.Write(Log::Level::kInfo, "stopped");
}

}  // namespace tensorand::server
