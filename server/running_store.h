#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/dispatch/registry.h"
#include "server/generators/generators.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/store/open.h"

namespace tensorand::server {

// store_flags.cc describes each of these as a flag.
struct StoreOptions {
  std::string location = "memory";
  StateRules rules;
  Quota quota;  // of a token that states none
  absl::Duration request_id_ttl = absl::Hours(1);
  absl::Duration disk_timeout = kUsualDiskTimeout;
};

// Repairs the store, which no server then refuses. Returns what it did, for the operator.
absl::StatusOr<std::string> SkipAhead(const StoreOptions& options, const Registry& registry);

// A server's store, with the generators in it and its upkeep.
class RunningStore {
 public:
  using QuotaOf = std::function<Quota(std::string_view owner)>;

  // Where the store's condition is told. These must outlive the store.
  struct Observers {
    Metrics& metrics;
    Log& log;
    std::function<void(bool serving)> set_serving;  // of the health services; thread-safe
  };

  // `registry` must outlive it.
  static absl::StatusOr<std::unique_ptr<RunningStore>> Open(const StoreOptions& options,
                                                            const Registry& registry,
                                                            QuotaOf quota_of);

  Generators& generators() { return generators_; }

  // Once, before calls are taken and metrics are served.
  void ReportTo(const Observers& observers);

  // Removes expired records every second, until this is destroyed.
  void StartUpkeep();

 private:
  RunningStore(std::unique_ptr<Store> store, const Registry& registry, StateRules rules);

  std::unique_ptr<Store> store_;
  Generators generators_;
  std::jthread upkeep_;
};

}  // namespace tensorand::server
