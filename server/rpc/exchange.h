// One call, from its headers to its status. Its request is read only once it is authenticated and
// has a thread, and is parsed only once it has the memory.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "google/protobuf/message.h"
#include "server/admission/draw_resources.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/rpc/call_context.h"

namespace tensorand::server {

// What all calls share. These must outlive them.
struct CallSupport {
  DrawResources& resources;
  const AccessPolicy& access;
  absl::Duration longest_id_ttl;
  Metrics& metrics;
  Log& log;
};

class Exchange {
 public:
  struct Bytes {
    grpc::internal::ReaderInterface<grpc::ByteBuffer>& reader;
    absl::FunctionRef<bool(grpc::ByteBuffer&, bool last)> write;
  };
  using Handler = absl::FunctionRef<absl::Status(Exchange&, CallContext&)>;

  Exchange(const CallSupport& support, grpc::ServerContext& context, Bytes bytes);

  grpc::Status Serve(std::string_view method, Handler handle);

  // The next message, or false after the last. Its memory is held until the one after it.
  template <typename Request>
  absl::StatusOr<bool> ReceiveNext(Request& request) {
    TENSORAND_ASSIGN_OR_RETURN(const bool received, ReceiveMessage(request));
    if (received && !named_) TENSORAND_RETURN_IF_ERROR(TakeNames(request));
    return received;
  }

  template <typename Request>
  absl::Status Receive(Request& request) {
    TENSORAND_ASSIGN_OR_RETURN(const bool received, ReceiveNext(request));
    return received ? absl::OkStatus() : NoRequest();
  }

  // Waits until the client has room, except for the last, which leaves together with the status.
  absl::Status Send(const google::protobuf::Message& reply, bool last);

 private:
  using Clock = std::chrono::steady_clock;

  // From the request itself, so that a call that is refused before it enters has them too.
  template <typename Request>
  absl::Status TakeNames(const Request& request) {
    if constexpr (requires { request.draw(); }) return TakeNames(request.draw());
    if constexpr (requires { request.request_id(); }) request_id_ = Shortened(request.request_id());
    if constexpr (requires { request.namespace_(); }) space_ = Shortened(request.namespace_());
    return JoinNamespace();
  }

  static std::string_view Shortened(std::string_view name) { return name.substr(0, 255); }

  absl::Status Run(Handler handle);
  absl::Status JoinNamespace();
  absl::StatusOr<bool> ReceiveMessage(google::protobuf::Message& request);
  absl::Status NoRequest() const;
  absl::Status CheckCancelled();
  std::string_view Header(const char* name) const;
  void AddTrailers(const CallContext& call, const absl::Status& outcome);

  const CallSupport& support_;
  grpc::ServerContext& context_;
  Bytes bytes_;
  Party party_;
  Budget::Charge thread_;
  Budget::Charge request_memory_;
  std::atomic<Clock::time_point> next_look_;
  std::atomic<bool> cancelled_ = false;
  const StopToken cancellation_{[this] { return CheckCancelled(); }};
  CoreTurn turn_{support_.resources.cores, party_, cancellation_};
  std::optional<CallContext> call_;
  bool named_ = false;
  std::string space_;
  std::string request_id_;
};

}  // namespace tensorand::server
