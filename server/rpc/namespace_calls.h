#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/generators/generators.h"
#include "server/held/held_tensor_table.h"
#include "server/rpc/call_context.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls on whole namespaces. Thread-safe.
class NamespaceCalls {
 public:
  NamespaceCalls(Generators& generators, HeldTensorTable& held_tensors)
      : generators_(generators), held_tensors_(held_tensors) {}

  absl::Status ListNamespaces(CallContext& call, const v1::ListNamespacesRequest& request,
                              v1::ListNamespacesResponse& reply);
  absl::Status SetNamespaceLifetime(CallContext& call,
                                    const v1::SetNamespaceLifetimeRequest& request,
                                    v1::Namespace& reply);
  absl::Status DeleteNamespace(CallContext& call, const v1::DeleteNamespaceRequest& request,
                               v1::DeleteNamespaceResponse& reply);
  absl::Status ExportNamespace(
      CallContext& call, const v1::ExportNamespaceRequest& request,
      absl::FunctionRef<absl::Status(const v1::ExportNamespaceResponse&)> send);
  // `receive` returns false after the last message.
  absl::Status ImportNamespace(
      CallContext& call,
      absl::FunctionRef<absl::StatusOr<bool>(v1::ImportNamespaceRequest&)> receive,
      v1::ImportNamespaceResponse& reply);

 private:
  Generators& generators_;
  HeldTensorTable& held_tensors_;
};

}  // namespace tensorand::server
