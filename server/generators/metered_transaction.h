#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/registry.h"
#include "server/generators/records.pb.h"
#include "server/generators/state_rules.h"
#include "server/store/store.h"

namespace tensorand::server {

StateRecord EncodeState(const State& state);
absl::StatusOr<State> DecodeState(const StateRecord& record, const Registry& registry);

// Typed records within one transaction, each charged to an owner: a token's name.
class MeteredTransaction {
 public:
  MeteredTransaction(Transaction& transaction, const Registry& registry, const StateRules& rules)
      : transaction_(transaction), registry_(registry), rules_(rules) {}

  const Registry& registry() const { return registry_; }
  const StateRules& rules() const { return rules_; }
  // By the store's clock, in microseconds.
  int64_t now() const { return absl::ToUnixMicros(transaction_.time().now); }
  // Such a time by the calendar, in microseconds since 1970.
  int64_t CalendarTime(int64_t time) const {
    return time + absl::ToInt64Microseconds(transaction_.time().behind);
  }

  template <typename Record>
  static absl::StatusOr<Record> Decode(std::string_view bytes) {
    Record record;
    if (record.ParseFromString(bytes)) return record;
    return StoreDamaged("a stored record is damaged");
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

  absl::Status Prefetch(std::span<const std::string> keys) { return transaction_.Prefetch(keys); }

  // A key keeps one owner from its Put to its Erase.
  absl::Status Put(std::string_view key, const google::protobuf::MessageLite& record,
                   std::string_view owner);
  absl::Status Erase(std::string_view key, std::string_view owner);
  void Erase(const Entry& scanned, std::string_view owner);

  // Has the sweep look at `key` from `time` on. It must not be scheduled for then already.
  void Schedule(int64_t time, std::string_view key, std::string_view owner);
  // Has it look at `key` soon, afresh if it was already going to.
  absl::Status ScheduleNow(std::string_view key, std::string_view owner);

  absl::StatusOr<uint64_t> NewIncarnation();
  void CountNamespaces(std::string_view owner, int64_t change);

  // For a repair, once the counts are erased: these count what is already stored.
  void Recount(const Entry& scanned, std::string_view owner);
  absl::Status RecountIncarnation(uint64_t incarnation);

  // For calls that give something up, which must work for an owner who has no room left.
  void WaiveQuotas() { enforces_quotas_ = false; }

  // Records the charges, or refuses those that take an owner past a quota. Call it last. What other
  // replicas are committing at this moment is not seen, so a quota can be passed by that much.
  absl::Status Settle();

 private:
  struct Charge {
    int64_t namespaces = 0;
    int64_t bytes = 0;
  };

  void PutNew(std::string_view key, const google::protobuf::MessageLite& record,
              std::string_view owner);
  absl::Status Refund(std::string_view key, std::string_view owner);
  absl::Status Settle(const std::string& owner, const Charge& charge);
  absl::Status SettleNamespaces(int64_t change);
  template <typename Record>
  absl::StatusOr<Record> GetOrZero(std::string_view key);
  // One for each writer.
  template <typename Record>
  absl::StatusOr<std::vector<Record>> Terms(absl::FunctionRef<std::string(int)> key_of_writer);

  Transaction& transaction_;
  const Registry& registry_;
  const StateRules& rules_;
  bool enforces_quotas_ = true;
  std::map<std::string, Charge> charges_;
};

}  // namespace tensorand::server
