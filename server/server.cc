#include "server/server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/log/log.h"
#include "kernels/backends/plugin/loader.h"
#include "kernels/base/errors.h"
#include "kernels/base/version.h"
#include "kernels/builtin.h"
#include "server/generators/sweep.h"
#include "server/listening.h"
#include "server/service.h"
#include "server/store/open.h"

namespace tensorand::server {
namespace {

StateRules WithQuotas(StateRules rules, const Access& access) {
  rules.quota_of = std::bind_front(&Access::QuotaOf, &access);
  return rules;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  TENSORAND_ASSIGN_OR_RETURN(const auto credentials, ListeningCredentials(options));
  TENSORAND_ASSIGN_OR_RETURN(Access access, Access::Load(options.tokens, options.quota));
  TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(options.state));
  std::unique_ptr<Server> server(new Server(options, std::move(access), std::move(store)));
  TENSORAND_RETURN_IF_ERROR(server->LoadDevices());
  server->Observe();
  TENSORAND_RETURN_IF_ERROR(server->Listen(credentials));
  return server;
}

Server::Server(const ServerOptions& options, Access access, std::unique_ptr<Store> store)
    : options_(options),
      log_(options.log_calls),
      access_(std::move(access)),
      store_(std::move(store)),
      devices_(options.threads),
      registry_(MakeBuiltinRegistry()),
      generators_(*store_, registry_, WithQuotas(options.rules, access_)),
      workshop_(generators_.registry(), devices_, options_.limits, generators_.rules()),
      shelf_(options.holding) {}

Server::~Server() {
  if (grpc_ != nullptr) grpc_->Shutdown(std::chrono::system_clock::now());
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
  metrics_->Watch("tensorand_store_queue_depth", "Calls that wait for the next transaction.",
                  [this] { return store_->queue_depth(); });
  metrics_->Watch("tensorand_streams", "Open streams.",
                  [this] { return workshop_.streams.used(); });
  metrics_->Watch("tensorand_memory_used_bytes", "What calls have taken of the memory budget.",
                  [this] { return workshop_.memory.used(); });
  metrics_->Watch("tensorand_memory_budget_bytes", "The memory budget.",
                  [this] { return options_.limits.memory_budget; });
  metrics_->Watch("tensorand_held_bytes", "Held tensors, on all devices.",
                  [this] { return shelf_.used_bytes(); });
  metrics_->Watch("tensorand_dropped_log_lines_total",
                  "Lines that the log's reader had no room for.",
                  [this] { return log_.dropped_lines(); });
  store_->set_observer([this, failing = false](const GroupReport& group) mutable {
    metrics_->CountGroup(group);
    // On a full disk reads still work, so only a write shows that all is well again.
    if (!failing && !group.outcome.ok()) {
      failing = true;
      log_.Write(Log::Level::kError, "store_failed", group.outcome.message());
    } else if (failing && group.outcome.ok() && group.wrote) {
      failing = false;
      log_.Write(Log::Level::kInfo, "store_recovered");
    }
  });
}

absl::Status Server::Listen(const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  LogLine started;
  if (!options_.metrics_listen.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(*started.mutable_metrics_listen(),
                               metrics_->Listen(options_.metrics_listen));
  }
  service_ = MakeService(generators_, workshop_, shelf_, access_, options_.request_id_ttl,
                         *metrics_, log_);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options_.listen, credentials, &port);
  builder.RegisterService(service_.get());
  builder.SetMaxReceiveMessageSize(options_.max_request_bytes);
  // Otherwise a second server would share the port, and clients would reach either.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find clients that vanished in mid-stream, and clients may ping in turn.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);

  // A call holds a thread. Streams are limited apart, which leaves the rest to small calls.
  constexpr int kIdleThreads = 128;
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(options_.limits.max_streams + options_.max_small_calls);
  quota.Resize(options_.limits.memory_budget);
  builder.SetResourceQuota(quota);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);

  grpc_ = builder.BuildAndStart();
  if (grpc_ == nullptr || port == 0) {
    return FieldError(absl::StatusCode::kUnavailable, "listen", "cannot listen on ",
                      Quoted(options_.listen), "; it is in use or is not HOST:PORT or unix:PATH",
                      options_.tls_cert.empty() ? "" : ", or the certificate and key do not match");
  }
  grpc_->GetHealthCheckService()->SetServingStatus("tensorand.v1.Tensorand", true);
  address_ = WithChosenPort(options_.listen, port);
  if (!options_.health_listen.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(health_, HealthPort::Open(options_.health_listen));
    started.set_health_listen(health_->address());
  }
  started.set_listen(address_);
  started.set_version(kVersion);
  log_.Write(Log::Level::kInfo, "started", std::move(started));
  log_.TakeLibraryMessages();
  sweeper_ = std::jthread(std::bind_front(&Server::SweepRegularly, this));
  return absl::OkStatus();
}

void Server::SweepRegularly(const std::stop_token& stop) {
  const StopToken stopping(
      [&] { return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus(); });
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (
      !never.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    shelf_.ReleaseExpired();
    const absl::Status swept = Sweep(generators_, stopping);
    LOG_IF_EVERY_N_SEC(WARNING, !swept.ok() && !absl::IsCancelled(swept), 60)
        << "cannot remove expired records: " << swept.message();
  }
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
