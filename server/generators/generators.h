#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/base/stop_token.h"
#include "server/generators/ledger.h"
#include "server/generators/space.h"
#include "server/store/store.h"

namespace tensorand::server {

// Who asks, in which namespace, and under which request id. All of it is already checked.
struct Caller {
  std::string owner;
  std::string space;
  std::string request_id;  // may be empty
  absl::Duration request_id_ttl;
  StopToken stop;
};

// Remembers a call's result under its request id, in the transaction that makes the change.
class RequestLog {
 public:
  // `fingerprint` is from Fingerprint. Without a request id, nothing is found or kept.
  RequestLog(Ledger& ledger, const Caller& caller, std::string_view fingerprint)
      : ledger_(ledger), caller_(caller), fingerprint_(fingerprint) {}

  // Stands for all that must be the same for two calls to be one.
  static std::string Fingerprint(const Caller& caller, std::string_view arguments);

  // The first call's result, if this is a repeat. `incarnation` is the namespace's, or 0.
  absl::StatusOr<std::optional<std::string>> Recall(uint64_t incarnation);

  // With `incarnation` 0, the id outlives the namespace's deletion or replacement.
  absl::Status Remember(uint64_t incarnation, std::string result);

 private:
  Ledger& ledger_;
  const Caller& caller_;
  std::string_view fingerprint_;
};

// Every namespace's generators. Thread-safe.
class Generators {
 public:
  Generators(Store& store, const Registry& registry, StateRules rules)
      : store_(store), registry_(registry), rules_(std::move(rules)) {}

  const Registry& registry() const { return registry_; }
  const StateRules& rules() const { return rules_; }

  // One transaction, with its charges settled. `expected_key` is as for Store::Transact.
  absl::Status Transact(absl::FunctionRef<absl::Status(Ledger&)> body,
                        std::string_view expected_key = {});

  // The same within the caller's namespace, which is created if need be.
  absl::Status Within(const Caller& caller, absl::FunctionRef<absl::Status(Ledger&, Space&)> body);

  // The same, once for each request id. Returns what `body` returned the first time.
  absl::StatusOr<std::string> Once(
      const Caller& caller, std::string_view arguments,
      absl::FunctionRef<absl::StatusOr<std::string>(Ledger&, Space&)> body);

  absl::Status DeleteNamespace(const Caller& caller);

 private:
  Store& store_;
  const Registry& registry_;
  StateRules rules_;
};

absl::Status NoSuchNamespace(std::string_view name);

}  // namespace tensorand::server
