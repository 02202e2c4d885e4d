#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/family.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "server/observe/call_report.h"
#include "server/store/store.h"

namespace tensorand::server {

// Prometheus metrics. The only labels are the service's methods, gRPC's codes and the server's own
// devices, so no client can add a series. Counting is thread-safe; setting up is not.
class Metrics {
 public:
  Metrics(std::span<const std::string> methods, std::span<const std::string> devices);

  // A value that is read at each scrape. It is a counter if its name ends in "_total".
  void Watch(std::string name, std::string help, std::function<int64_t()> read);

  // Serves /metrics over plain HTTP until it is stopped. Returns the address, with its port.
  absl::StatusOr<std::string> Listen(const std::string& address);
  void StopListening() { exposer_.reset(); }

  void BeginCall() { calls_in_flight_.Increment(); }
  void EndCall(const CallReport& call);
  void CountSent(std::string_view device, int64_t bytes);
  void CountFallback() { fallbacks_.Increment(); }
  void CountGroup(const GroupReport& group);

 private:
  class Readings;

  struct MethodSeries {
    prometheus::Counter* succeeded;
    prometheus::Histogram* seconds;
  };

  std::shared_ptr<prometheus::Registry> registry_;
  std::shared_ptr<Readings> readings_;
  prometheus::Family<prometheus::Counter>& calls_;
  prometheus::Gauge& calls_in_flight_;
  prometheus::Counter& fallbacks_;
  prometheus::Gauge& store_up_;
  prometheus::Counter& store_failures_;
  prometheus::Histogram& commit_seconds_;
  prometheus::Histogram& commit_calls_;
  absl::flat_hash_map<std::string, MethodSeries> methods_;
  absl::flat_hash_map<std::string, prometheus::Counter*> sent_bytes_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace tensorand::server
