#pragma once

#include <grpcpp/server.h>

#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/registry.h"
#include "server/access.h"
#include "server/generators/generators.h"
#include "server/observe/health.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/options.h"
#include "server/shelf.h"
#include "server/store/store.h"
#include "server/workshop.h"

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
  Server(const ServerOptions& options, Access access, std::unique_ptr<Store> store);
  absl::Status LoadDevices();
  void Observe();
  absl::Status Listen(const std::shared_ptr<grpc::ServerCredentials>& credentials);
  void SweepRegularly(const std::stop_token& stop);

  ServerOptions options_;
  Log log_;
  Access access_;
  std::unique_ptr<Store> store_;
  Devices devices_;
  Registry registry_;
  Generators generators_;
  Workshop workshop_;
  Shelf shelf_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<HealthPort> health_;  // may be null
  std::string address_;
  std::jthread sweeper_;
};

}  // namespace tensorand::server
