#pragma once

#include <grpcpp/server.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/registry.h"
#include "server/admission/draw_resources.h"
#include "server/auth/access_policy.h"
#include "server/held/held_tensor_table.h"
#include "server/observe/health.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/options.h"
#include "server/running_store.h"

namespace tensorand::server {

// A running server. Destroying it ends its calls at once; Drain first to let them finish.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // With the port that was chosen, if 0 was asked for.
  const std::string& address() const { return address_; }

  // Turns health to NOT_SERVING, goes on serving for the drain delay, then takes no more calls and
  // waits for the rest, up to the drain timeout.
  void Drain();

 private:
  Server(const ServerOptions& options, AccessPolicy access);
  absl::Status OpenStore();
  absl::Status LoadDevices();
  void Observe();
  absl::Status Listen(const std::shared_ptr<grpc::ServerCredentials>& credentials);
  absl::Status ListenForHealthChecks();
  void Announce();
  void SetServing(bool serving);

  ServerOptions options_;
  Log log_;
  AccessPolicy access_;
  Devices devices_;
  Registry registry_;
  std::unique_ptr<RunningStore> store_;
  DrawResources resources_;
  HeldTensorTable held_tensors_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<HealthPort> health_;  // may be null
  std::string address_;
  std::string metrics_address_;
  std::atomic<bool> listening_ = false;
  std::jthread lease_keeper_;
};

}  // namespace tensorand::server
