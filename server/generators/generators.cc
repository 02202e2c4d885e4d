#include "server/generators/generators.h"

#include "server/generators/keys.h"

namespace tensorand::server {

absl::Status Generators::Meter(Transaction& transaction, Body body) const {
  MeteredTransaction records(transaction, registry_, rules_);
  TENSORAND_RETURN_IF_ERROR(body(records));
  return records.Settle();
}

absl::Status Generators::Transact(const Caller& caller, Body body) {
  Keys expected;
  if (!caller.request_id.empty())
    expected.push_back(keys::Request(caller.space, caller.request_id));
  caller.LeaveCore();
  return store_.Transact(
      caller.space, [&](Transaction& transaction) { return Meter(transaction, body); },
      std::move(expected));
}

absl::Status Generators::Read(Body body) {
  return store_.Transact(kNoPartition,
                         [&](Transaction& transaction) { return Meter(transaction, body); });
}

absl::Status Generators::Within(const Caller& caller, NamespaceBody body) {
  return Transact(caller, [&](MeteredTransaction& records) -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(
        NamespaceTransaction space,
        NamespaceTransaction::FindOrCreate(records, caller.space, caller.owner));
    return body(records, space);
  });
}

absl::Status Generators::Peek(const Caller& caller, NamespaceBody body) {
  const absl::Status take_back = absl::AbortedError("only looking");
  const absl::Status status =
      Within(caller, [&](MeteredTransaction& records, NamespaceTransaction& space) -> absl::Status {
        TENSORAND_RETURN_IF_ERROR(body(records, space));
        return take_back;
      });
  return status == take_back ? absl::OkStatus() : status;
}

absl::StatusOr<std::string> Generators::Once(
    const Caller& caller, std::string_view arguments,
    absl::FunctionRef<absl::StatusOr<std::string>(MeteredTransaction&, NamespaceTransaction&)>
        body) {
  const std::string fingerprint = RequestLog::Fingerprint(caller, arguments);
  std::string result;
  TENSORAND_RETURN_IF_ERROR(
      Within(caller, [&](MeteredTransaction& records, NamespaceTransaction& space) -> absl::Status {
        RequestLog log(records, caller, fingerprint);
        const uint64_t incarnation = space.record().incarnation();
        TENSORAND_ASSIGN_OR_RETURN(std::optional<std::string> first, log.Recall(incarnation));
        if (first) {
          result = *std::move(first);
          return absl::OkStatus();
        }
        TENSORAND_ASSIGN_OR_RETURN(result, body(records, space));
        return log.Remember(incarnation, result);
      }));
  return result;
}

absl::Status Generators::DeleteNamespace(const Caller& caller) {
  const std::string fingerprint = RequestLog::Fingerprint(caller, "delete");
  return Transact(caller, [&](MeteredTransaction& records) -> absl::Status {
    records.WaiveQuotas();
    TENSORAND_ASSIGN_OR_RETURN(std::optional<NamespaceTransaction> space,
                               NamespaceTransaction::Find(records, caller.space));
    RequestLog log(records, caller, fingerprint);
    TENSORAND_ASSIGN_OR_RETURN(const auto first,
                               log.Recall(space ? space->record().incarnation() : 0));
    if (first) return absl::OkStatus();
    if (!space) return NoSuchNamespace(caller.space);
    TENSORAND_RETURN_IF_ERROR(space->Delete());
    return log.Remember(0, "");
  });
}

absl::Status NoSuchNamespace(std::string_view name) {
  return FieldError(absl::StatusCode::kNotFound, "namespace", "there is no ", Quoted(name));
}

}  // namespace tensorand::server
