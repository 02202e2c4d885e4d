#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/registry.h"
#include "server/generators/records.pb.h"
#include "server/store/store.h"

namespace tensorand::server {

// What one token may have in the store.
struct Quota {
  int64_t namespaces = 100'000;
  int64_t stored_bytes = int64_t{4} << 30;

  bool operator==(const Quota&) const = default;
};

struct StateRules {
  int64_t max_namespaces = 100'000;
  int64_t max_states = 65'536;  // of one generator
  uint64_t max_sequential_words = uint64_t{1} << 33;
  std::function<Quota(std::string_view owner)> quota_of = [](std::string_view) { return Quota{}; };
  std::function<absl::Time()> now = absl::Now;
};

// Typed records within one transaction, each charged to an owner: a token's name.
class Ledger {
 public:
  Ledger(Transaction& transaction, const Registry& registry, const StateRules& rules)
      : transaction_(transaction),
        registry_(registry),
        rules_(rules),
        now_(absl::ToUnixMicros(rules.now())) {}

  const Registry& registry() const { return registry_; }
  const StateRules& rules() const { return rules_; }
  int64_t now() const { return now_; }  // microseconds since 1970

  template <typename Record>
  static absl::StatusOr<Record> Decode(std::string_view bytes) {
    Record record;
    if (record.ParseFromString(bytes)) return record;
    return absl::DataLossError("state: a stored record is damaged");
  }

  template <typename Record>
  absl::StatusOr<std::optional<Record>> Get(std::string_view key) {
    TENSORAND_ASSIGN_OR_RETURN(const std::optional<std::string> bytes, transaction_.Get(key));
    if (!bytes) return std::nullopt;
    return Decode<Record>(*bytes);
  }

  // Up to `limit` entries that start with `prefix`, from the key `from` on.
  absl::StatusOr<std::vector<Entry>> Scan(const std::string& prefix, std::string_view from,
                                          size_t limit);

  absl::Status Prefetch(std::span<const std::string_view> keys) {
    return transaction_.Prefetch(keys);
  }

  // A key keeps one owner from its Put to its Erase.
  absl::Status Put(std::string_view key, const google::protobuf::MessageLite& record,
                   std::string_view owner);
  absl::Status Erase(std::string_view key, std::string_view owner);
  void Erase(const Entry& scanned, std::string_view owner);

  // Has the sweep look at `key` from `time` on. It must not be scheduled for then already.
  absl::Status Schedule(int64_t time, std::string_view key, std::string_view owner);

  absl::StatusOr<uint64_t> NewIncarnation();
  absl::Status CountNamespaces(std::string_view owner, int64_t change);

  // For calls that give something up, which must work for an owner who has no room left.
  void WaiveQuotas() { enforces_quotas_ = false; }

  // Records the charges, or refuses those that take an owner past a quota. Call it last.
  absl::Status Settle();

  static StateRecord Encode(const State& state);
  absl::StatusOr<State> Decode(const StateRecord& record) const;

 private:
  struct Charge {
    int64_t namespaces = 0;
    int64_t bytes = 0;
  };

  void PutNew(std::string_view key, const google::protobuf::MessageLite& record,
              std::string_view owner);
  absl::Status Refund(std::string_view key, std::string_view owner);
  absl::Status Settle(const std::string& owner, const Charge& charge);

  Transaction& transaction_;
  const Registry& registry_;
  const StateRules& rules_;
  int64_t now_;
  bool enforces_quotas_ = true;
  std::map<std::string, Charge> charges_;
};

}  // namespace tensorand::server
