#pragma once

#include <grpcpp/client_context.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/options.h"
#include "client/cpp/own_changes.h"
#include "tensorand/v1/service.grpc.pb.h"

namespace tensorand::client {

using Stub = v1::Tensorand::Stub;

// Channels to the servers of one store, and which of them is in use. Thread-safe.
class Connection {
 public:
  struct Server {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    std::shared_ptr<Stub> stub;
  };

  static absl::StatusOr<std::shared_ptr<Connection>> Open(const ClientOptions& options);

  // For what only one server has.
  std::shared_ptr<Connection> Only(size_t server) const;

  Connection(ClientOptions options, std::vector<Server> servers)
      : options_(std::move(options)), servers_(std::move(servers)) {}

  const ClientOptions& options() const { return options_; }
  const std::vector<Server>& servers() const { return servers_; }
  OwnChanges& changes() { return changes_; }

  size_t current() const { return current_; }
  // Calls that fail together move on once.
  void MoveOnFrom(size_t failed) {
    current_.compare_exchange_strong(failed, (failed + 1) % servers_.size());
  }

  bool reached() const { return reached_; }
  void set_reached() { reached_.store(true, std::memory_order_relaxed); }

 private:
  ClientOptions options_;
  std::vector<Server> servers_;
  OwnChanges changes_;
  std::atomic<size_t> current_ = 0;
  std::atomic<bool> reached_ = false;
};

// Refuses in any process but the first that asked.
absl::Status CheckNotForked();

}  // namespace tensorand::client
