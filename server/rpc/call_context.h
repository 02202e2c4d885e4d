#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/duration.pb.h"
#include "kernels/base/errors.h"
#include "kernels/base/stop_token.h"
#include "proto/translate.h"
#include "proto/wire.h"
#include "server/auth/access_policy.h"
#include "server/generators/reserver.h"

namespace tensorand::server {

// One authenticated call, apart from its transport.
class CallContext {
 public:
  CallContext(const Grant& grant, absl::Duration longest_id_ttl, StopToken stop,
              CoreTurn* turn = nullptr)
      : grant_(grant),
        caller_{.owner = grant.name,
                .request_id_ttl = longest_id_ttl,
                .stop = std::move(stop),
                .turn = turn} {}

  // Checks the request's namespace, and its request id if it has such a field.
  template <typename Request>
  absl::Status Enter(const Request& request) {
    TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
    TENSORAND_RETURN_IF_ERROR(EnterNamespace(request.namespace_()));
    if constexpr (requires { request.request_id(); }) {
      TENSORAND_RETURN_IF_ERROR(TakeRequestId(request.request_id()));
      if (request.has_request_id_ttl()) return TakeTtl(request.request_id_ttl());
    }
    return absl::OkStatus();
  }

  const Grant& grant() const { return grant_; }
  // Its namespace is empty until Enter.
  const Caller& caller() const { return caller_; }
  const StopToken& stop() const { return caller_.stop; }

  void set_party(const Party& party) { caller_.party = party; }
  void set_revision(int64_t revision) { caller_.revision = revision; }

  // What the client takes in one message.
  int64_t largest_reply() const { return largest_reply_; }
  void set_largest_reply(int64_t bytes) { largest_reply_ = bytes; }

  bool expects_usual_dtype() const { return expects_usual_dtype_; }
  void set_expects_usual_dtype(bool expects) { expects_usual_dtype_ = expects; }

  // For the log, and for the client to be told of. Nothing until something is reserved.
  const Reserved& reserved() const { return reserved_; }
  void set_reserved(Reserved reserved) { reserved_ = std::move(reserved); }

 private:
  absl::Status EnterNamespace(std::string_view name);
  absl::Status TakeRequestId(std::string_view id);
  absl::Status TakeTtl(const google::protobuf::Duration& ttl);

  const Grant& grant_;
  Caller caller_;
  int64_t largest_reply_ = kLargestReply;
  bool expects_usual_dtype_ = false;
  Reserved reserved_;
};

// Refuses one that is not positive, or is above `longest`.
absl::StatusOr<absl::Duration> ReadDuration(std::string_view field,
                                            const google::protobuf::Duration& duration,
                                            absl::Duration longest);

// What identifies a changing call: its kind and its arguments, less the namespace and request id.
template <typename Request>
std::string ArgumentsOf(Request request) {
  request.clear_namespace_();
  request.clear_request_id();
  request.clear_request_id_ttl();
  return absl::StrCat(request.GetTypeName(), ":", request.SerializeAsString());
}

}  // namespace tensorand::server
