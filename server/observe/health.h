// A second port, with gRPC's health service and no TLS, because the kubelet's probes have none.
// It has its own threads, so a busy server is not taken for a dead one.
#pragma once

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/server.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace tensorand::server {

class HealthPort {
 public:
  // It is SERVING from the start.
  static absl::StatusOr<std::unique_ptr<HealthPort>> Open(const std::string& address);
  HealthPort(const HealthPort&) = delete;
  HealthPort& operator=(const HealthPort&) = delete;
  ~HealthPort();

  const std::string& address() const { return address_; }
  void SetServing(bool serving);
  // For good.
  void ReportNotServing();

 private:
  HealthPort() = default;

  grpc::CallbackGenericService unimplemented_;  // gRPC will not start with no service at all
  std::unique_ptr<grpc::Server> grpc_;
  std::string address_;
};

// Asks the health port at `address`, and fails unless the answer is SERVING.
absl::Status CheckHealth(const std::string& address);

// `address`, with `port` in the place of a port 0.
std::string WithChosenPort(std::string address, int port);

}  // namespace tensorand::server
