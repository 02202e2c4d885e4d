#include "server/generators/metered_transaction.h"

#include <algorithm>
#include <utility>

#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

// Each writer counts incarnations in a range of its own.
constexpr int kIncarnationBits = 48;

}  // namespace

template <typename Record>
absl::StatusOr<Record> MeteredTransaction::GetOrZero(std::string_view key) {
  TENSORAND_ASSIGN_OR_RETURN(const std::optional<Record> stored, Get<Record>(key));
  return stored.value_or(Record());
}

template <typename Record>
absl::StatusOr<std::vector<Record>> MeteredTransaction::Terms(
    absl::FunctionRef<std::string(int)> key_of_writer) {
  Keys all(transaction_.writers());
  for (int writer = 0; writer < std::ssize(all); ++writer) all[writer] = key_of_writer(writer);
  TENSORAND_RETURN_IF_ERROR(transaction_.Prefetch(all));
  std::vector<Record> terms(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    TENSORAND_ASSIGN_OR_RETURN(terms[i], GetOrZero<Record>(all[i]));
  }
  return terms;
}

absl::StatusOr<std::vector<Entry>> MeteredTransaction::Scan(const std::string& prefix,
                                                            std::string_view from, size_t limit) {
  return transaction_.Scan(std::max<std::string_view>(prefix, from), PastPrefix(prefix), limit);
}

absl::Status MeteredTransaction::Refund(std::string_view key, std::string_view owner) {
  TENSORAND_ASSIGN_OR_RETURN(const std::optional<std::string> before, transaction_.Get(key));
  if (before) charges_[std::string(owner)].bytes -= std::ssize(key) + std::ssize(*before);
  return absl::OkStatus();
}

absl::Status MeteredTransaction::Put(std::string_view key,
                                     const google::protobuf::MessageLite& record,
                                     std::string_view owner) {
  TENSORAND_RETURN_IF_ERROR(Refund(key, owner));
  PutNew(key, record, owner);
  return absl::OkStatus();
}

void MeteredTransaction::PutNew(std::string_view key, const google::protobuf::MessageLite& record,
                                std::string_view owner) {
  std::string bytes = record.SerializeAsString();
  charges_[std::string(owner)].bytes += std::ssize(key) + std::ssize(bytes);
  transaction_.Put(key, std::move(bytes));
}

absl::Status MeteredTransaction::Erase(std::string_view key, std::string_view owner) {
  TENSORAND_RETURN_IF_ERROR(Refund(key, owner));
  transaction_.Erase(key);
  return absl::OkStatus();
}

void MeteredTransaction::Erase(const Entry& scanned, std::string_view owner) {
  charges_[std::string(owner)].bytes -= std::ssize(scanned.key) + std::ssize(scanned.value);
  transaction_.Erase(scanned.key);
}

void MeteredTransaction::Schedule(int64_t time, std::string_view key, std::string_view owner) {
  ExpiryRecord record;
  record.set_owner(owner);
  PutNew(keys::Expiry(time, key), record, owner);
}

absl::Status MeteredTransaction::ScheduleNow(std::string_view key, std::string_view owner) {
  TENSORAND_ASSIGN_OR_RETURN(const auto earlier, Get<ExpiryRecord>(keys::Expiry(0, key)));
  if (earlier) TENSORAND_RETURN_IF_ERROR(Refund(keys::Expiry(0, key), earlier->owner()));
  Schedule(0, key, owner);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> MeteredTransaction::NewIncarnation() {
  const std::string key = keys::Counters(transaction_.writer());
  TENSORAND_ASSIGN_OR_RETURN(auto counters, GetOrZero<CountersRecord>(key));
  const uint64_t before_first = static_cast<uint64_t>(transaction_.writer()) << kIncarnationBits;
  counters.set_last_incarnation(std::max(counters.last_incarnation(), before_first) + 1);
  transaction_.Put(key, counters.SerializeAsString());
  return counters.last_incarnation();
}

void MeteredTransaction::CountNamespaces(std::string_view owner, int64_t change) {
  charges_[std::string(owner)].namespaces += change;
}

void MeteredTransaction::Recount(const Entry& scanned, std::string_view owner) {
  charges_[std::string(owner)].bytes += std::ssize(scanned.key) + std::ssize(scanned.value);
}

absl::Status MeteredTransaction::RecountIncarnation(uint64_t incarnation) {
  const std::string key = keys::Counters(static_cast<int>(incarnation >> kIncarnationBits));
  TENSORAND_ASSIGN_OR_RETURN(auto counters, GetOrZero<CountersRecord>(key));
  counters.set_last_incarnation(std::max(counters.last_incarnation(), incarnation));
  transaction_.Put(key, counters.SerializeAsString());
  return absl::OkStatus();
}

absl::Status MeteredTransaction::Settle() {
  int64_t namespaces = 0;
  for (const auto& [owner, charge] : charges_) namespaces += charge.namespaces;
  if (namespaces != 0) TENSORAND_RETURN_IF_ERROR(SettleNamespaces(namespaces));
  for (const auto& [owner, charge] : std::exchange(charges_, {})) {
    if (charge.namespaces != 0 || charge.bytes != 0) {
      TENSORAND_RETURN_IF_ERROR(Settle(owner, charge));
    }
  }
  return absl::OkStatus();
}

absl::Status MeteredTransaction::SettleNamespaces(int64_t change) {
  TENSORAND_ASSIGN_OR_RETURN(auto terms, Terms<CountersRecord>(keys::Counters));
  CountersRecord& own = terms[transaction_.writer()];
  own.set_namespaces(own.namespaces() + change);
  int64_t total = 0;
  for (const CountersRecord& term : terms) total += term.namespaces();
  if (enforces_quotas_ && change > 0 && total > rules_.max_namespaces) {
    return WithReason("QUOTA", FieldError(absl::StatusCode::kResourceExhausted, "namespace",
                                          "the server is at its limit of ", rules_.max_namespaces,
                                          " namespaces (--max-namespaces)"));
  }
  transaction_.Put(keys::Counters(transaction_.writer()), own.SerializeAsString());
  return absl::OkStatus();
}

absl::Status MeteredTransaction::Settle(const std::string& owner, const Charge& charge) {
  const auto key_of = [&](int writer) { return keys::Usage(owner, writer); };
  TENSORAND_ASSIGN_OR_RETURN(auto terms, Terms<UsageRecord>(key_of));
  UsageRecord& own = terms[transaction_.writer()];
  own.set_namespaces(own.namespaces() + charge.namespaces);
  own.set_bytes(own.bytes() + charge.bytes);
  Charge total;
  for (const UsageRecord& term : terms) {
    total = {total.namespaces + term.namespaces(), total.bytes + term.bytes()};
  }
  const Quota quota = rules_.quota_of(owner);
  const auto refuse = [&](int64_t limit, std::string_view what) {
    return WithReason("QUOTA", FieldError(absl::StatusCode::kResourceExhausted, "quota",
                                          owner.empty() ? "the server"
                                                        : absl::StrCat("the token ", Quoted(owner)),
                                          " is at its limit of ", limit, what));
  };
  if (enforces_quotas_ && charge.namespaces > 0 && total.namespaces > quota.namespaces) {
    return refuse(quota.namespaces, " namespaces");
  }
  if (enforces_quotas_ && charge.bytes > 0 && total.bytes > quota.stored_bytes) {
    return refuse(quota.stored_bytes, " stored bytes, for states and unexpired request ids");
  }
  transaction_.Put(key_of(transaction_.writer()), own.SerializeAsString());
  return absl::OkStatus();
}

StateRecord EncodeState(const State& state) {
  StateRecord record;
  record.set_stream(ToString(state.stream));
  record.set_seed(state.seed);
  record.set_offset(state.position.offset);
  record.set_engine(state.position.engine);
  return record;
}

absl::StatusOr<State> DecodeState(const StateRecord& record, const Registry& registry) {
  TENSORAND_ASSIGN_OR_RETURN(StreamId stream, registry.ParseStream(record.stream()));
  return State{std::move(stream), record.seed(), {record.offset(), record.engine()}};
}

}  // namespace tensorand::server
