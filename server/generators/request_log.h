#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/generators/caller.h"
#include "server/generators/metered_transaction.h"

namespace tensorand::server {

// Remembers a call's result under its request id, in the transaction that makes the change.
class RequestLog {
 public:
  // `fingerprint` is from Fingerprint. Without a request id, nothing is found or kept.
  RequestLog(MeteredTransaction& records, const Caller& caller, std::string_view fingerprint)
      : records_(records), caller_(caller), fingerprint_(fingerprint) {}

  // Stands for all that must be the same for two calls to be one.
  static std::string Fingerprint(const Caller& caller, std::string_view arguments);

  // The first call's result, if this is a repeat. `incarnation` is the namespace's, or 0.
  absl::StatusOr<std::optional<std::string>> Recall(uint64_t incarnation);

  // After Recall has found nothing. With `incarnation` 0, the id outlives the namespace's deletion
  // or replacement.
  absl::Status Remember(uint64_t incarnation, std::string_view result);

  // Refuses to repeat a call whose state the caller may have changed since.
  static absl::Status Stale(const Caller& caller);

  // Whether an id is still good in a namespace of this incarnation, its time aside.
  static bool Holds(const RequestRecord& record, uint64_t incarnation) {
    return record.incarnation() == 0 || record.incarnation() == incarnation;
  }

  // Erases the record under `key`, if there is one, with its place in the sweep's queue.
  static absl::Status Forget(MeteredTransaction& records, const std::string& key);

 private:
  MeteredTransaction& records_;
  const Caller& caller_;
  std::string_view fingerprint_;
};

}  // namespace tensorand::server
