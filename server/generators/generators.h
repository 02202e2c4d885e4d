#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/generators/caller.h"
#include "server/generators/metered_transaction.h"
#include "server/generators/namespace_transaction.h"
#include "server/generators/request_log.h"
#include "server/store/store.h"

namespace tensorand::server {

// Every namespace's generators. Thread-safe.
class Generators {
 public:
  Generators(Store& store, const Registry& registry, StateRules rules)
      : store_(store), registry_(registry), rules_(std::move(rules)) {}

  const Registry& registry() const { return registry_; }
  const StateRules& rules() const { return rules_; }

  using Body = absl::FunctionRef<absl::Status(MeteredTransaction&)>;
  using NamespaceBody = absl::FunctionRef<absl::Status(MeteredTransaction&, NamespaceTransaction&)>;

  Store& store() { return store_; }

  // Runs `body` within a transaction of the store's, and settles its charges.
  absl::Status Meter(Transaction& transaction, Body body) const;

  // One transaction, which may change the keys of the caller's namespace.
  absl::Status Transact(const Caller& caller, Body body);

  // One that only reads, and waits for no namespace.
  absl::Status Read(Body body);

  // A transaction within the caller's namespace, which is created if need be.
  absl::Status Within(const Caller& caller, NamespaceBody body);

  // The same, but nothing that it creates or changes is kept.
  absl::Status Peek(const Caller& caller, NamespaceBody body);

  // As Within, once for each request id. Returns what `body` returned the first time.
  absl::StatusOr<std::string> Once(
      const Caller& caller, std::string_view arguments,
      absl::FunctionRef<absl::StatusOr<std::string>(MeteredTransaction&, NamespaceTransaction&)>
          body);

  absl::Status DeleteNamespace(const Caller& caller);

 private:
  Store& store_;
  const Registry& registry_;
  StateRules rules_;
};

absl::Status NoSuchNamespace(std::string_view name);

}  // namespace tensorand::server
