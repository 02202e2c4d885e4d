#include "server/rpc/namespace_calls.h"

#include <string>
#include <vector>

#include "absl/log/log.h"
#include "google/protobuf/util/time_util.h"
#include "kernels/base/errors.h"
#include "server/generators/backup.h"
#include "server/generators/keys.h"
#include "server/generators/sweep.h"
#include "server/rpc/paging.h"

namespace tensorand::server {
namespace {

void Describe(const MeteredTransaction& records, std::string_view name,
              const NamespaceRecord& record, v1::Namespace& out) {
  out.set_name(name);
  if (record.expire_time() == 0) return;
  *out.mutable_expire_time() = google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(
      records.CalendarTime(record.expire_time()));
}

}  // namespace

absl::Status NamespaceCalls::ListNamespaces(CallContext& call,
                                            const v1::ListNamespacesRequest& request,
                                            v1::ListNamespacesResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  // The cursor is always a name that the caller has seen, so tokens reveal no other.
  std::string from = After(keys::Namespace(page.cursor));
  for (bool more = true; more;) {
    TENSORAND_RETURN_IF_ERROR(call.stop().Check());
    TENSORAND_RETURN_IF_ERROR(generators_.Read([&](MeteredTransaction& records) -> absl::Status {
      TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> entries,
                                 records.Scan(keys::Namespace(""), from, kLargestPage));
      more = entries.size() == kLargestPage;
      for (const auto& [key, value] : entries) {
        from = After(key);
        const std::string_view name = keys::NameOfNamespace(key);
        TENSORAND_ASSIGN_OR_RETURN(const auto record,
                                   MeteredTransaction::Decode<NamespaceRecord>(value));
        const bool expired = record.expire_time() != 0 && record.expire_time() <= records.now();
        if (expired || !call.grant().Allows(name)) continue;
        if (std::cmp_equal(reply.namespaces_size(), page.size)) {
          reply.set_next_page_token(PageToken(reply.namespaces().rbegin()->name()));
          more = false;
          break;
        }
        Describe(records, name, record, *reply.add_namespaces());
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

absl::Status NamespaceCalls::SetNamespaceLifetime(CallContext& call,
                                                  const v1::SetNamespaceLifetimeRequest& request,
                                                  v1::Namespace& reply) {
  constexpr absl::Duration kCentury = absl::Hours(24 * 36'525);
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  absl::Duration lifetime;
  if (request.has_lifetime()) {
    TENSORAND_ASSIGN_OR_RETURN(lifetime, ReadDuration("lifetime", request.lifetime(), kCentury));
  }
  const auto set = [&](MeteredTransaction& records,
                       NamespaceTransaction& space) -> absl::StatusOr<std::string> {
    const int64_t end = records.now() + absl::ToInt64Microseconds(lifetime);
    TENSORAND_RETURN_IF_ERROR(space.ExpireAt(request.has_lifetime() ? end : 0));
    Describe(records, call.caller().space, space.record(), reply);
    return reply.SerializeAsString();
  };
  TENSORAND_ASSIGN_OR_RETURN(const std::string result,
                             generators_.Once(call.caller(), ArgumentsOf(request), set));
  TENSORAND_ASSIGN_OR_RETURN(reply, MeteredTransaction::Decode<v1::Namespace>(result));
  return absl::OkStatus();
}

absl::Status NamespaceCalls::DeleteNamespace(CallContext& call,
                                             const v1::DeleteNamespaceRequest& request,
                                             v1::DeleteNamespaceResponse& /*reply*/) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  TENSORAND_RETURN_IF_ERROR(generators_.DeleteNamespace(call.caller()));
  held_tensors_.ReleaseAll(call.caller().space);
  // So that the quota is free on return. The regular sweep finishes whatever this one does not.
  Sweep(generators_, call.stop()).IgnoreError();
  return absl::OkStatus();
}

absl::Status NamespaceCalls::ExportNamespace(
    CallContext& call, const v1::ExportNamespaceRequest& request,
    absl::FunctionRef<absl::Status(const v1::ExportNamespaceResponse&)> send) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  return server::ExportNamespace(generators_, call.caller(), send);
}

absl::Status NamespaceCalls::ImportNamespace(
    CallContext& call, absl::FunctionRef<absl::StatusOr<bool>(v1::ImportNamespaceRequest&)> receive,
    v1::ImportNamespaceResponse& reply) {
  v1::ImportNamespaceRequest page;
  TENSORAND_ASSIGN_OR_RETURN(bool more, receive(page));
  if (!more) return InvalidField("entries", "there are none");
  TENSORAND_RETURN_IF_ERROR(call.Enter(page));
  if (page.mode() != v1::IMPORT_MODE_REPLAY && page.mode() != v1::IMPORT_MODE_SKIP_AHEAD) {
    return InvalidField("mode", "an import rewinds positions; choose between replaying the draws ",
                        "made since the export and skipping ahead of them");
  }
  NamespaceImport import(generators_, call.caller(), page.mode() == v1::IMPORT_MODE_SKIP_AHEAD);
  while (more) {
    TENSORAND_RETURN_IF_ERROR(import.Add(page));
    TENSORAND_ASSIGN_OR_RETURN(more, receive(page));
  }
  TENSORAND_ASSIGN_OR_RETURN(const int64_t states, import.Finish());
  reply.set_states(states);
  LOG_IF(WARNING, import.used_up_states() > 0)
      << "the import of namespace " << Quoted(call.caller().space)
      << " has states too near their end to skip, which refuse draws until seeded or set: "
      << import.used_up_states();
  return absl::OkStatus();
}

}  // namespace tensorand::server
