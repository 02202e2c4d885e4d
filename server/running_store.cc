#include "server/running_store.h"

#include <utility>

#include "absl/log/log.h"
#include "kernels/base/errors.h"
#include "server/every_second.h"
#include "server/generators/repair.h"
#include "server/generators/sweep.h"
#include "server/store/disk_watchdog.h"

namespace tensorand::server {

absl::StatusOr<std::string> SkipAhead(const StoreOptions& options, const Registry& registry) {
  return SalvageStore(options.location, [&](Store& store) -> absl::StatusOr<std::string> {
    TENSORAND_ASSIGN_OR_RETURN(const RepairReport report, RepairBySkippingAhead(store, registry));
    return ToString(report);
  });
}

absl::StatusOr<std::unique_ptr<RunningStore>> RunningStore::Open(const StoreOptions& options,
                                                                 const Registry& registry,
                                                                 QuotaOf quota_of) {
  TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<Store> store,
                             OpenStore(options.location, options.disk_timeout));
  StateRules rules = options.rules;
  rules.quota_of = std::move(quota_of);
  return std::unique_ptr<RunningStore>(
      new RunningStore(std::move(store), registry, std::move(rules)));
}

RunningStore::RunningStore(std::unique_ptr<Store> store, const Registry& registry, StateRules rules)
    : store_(std::move(store)), generators_(*store_, registry, std::move(rules)) {}

void RunningStore::ReportTo(const Observers& observers) {
  observers.metrics.Watch("tensorand_store_queue_depth",
                          "Calls that wait for the next transaction.",
                          [this] { return store_->queue_depth(); });
  store_->set_observer(
      [observers, failing = false, serving = true](const GroupReport& group) mutable {
        observers.metrics.CountGroup(group);
        // Replicas stay in service without their database, which they all lose together.
        const bool broken =
            absl::IsDataLoss(group.outcome) || DetailOf(group.outcome).reason == kDiskHung;
        if (std::exchange(serving, !broken) == broken) observers.set_serving(!broken);
        // On a full disk reads still work, so only a write shows that all is well again.
        if (!failing && !group.outcome.ok()) {
          failing = true;
          observers.log.Write(Log::Level::kError, "store_failed", group.outcome.message());
        } else if (failing && group.outcome.ok() && group.wrote) {
          failing = false;
          observers.log.Write(Log::Level::kInfo, "store_recovered");
        }
      });
}

void RunningStore::StartUpkeep() {
  upkeep_ = EverySecond([this](const std::stop_token& stop) {
    const StopToken stopping(
        [&] { return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus(); });
    const absl::Status swept = Sweep(generators_, stopping);
    LOG_IF_EVERY_N_SEC(WARNING, !swept.ok() && !absl::IsCancelled(swept), 60)
        << "cannot remove expired records: " << swept.message();
  });
}

}  // namespace tensorand::server
