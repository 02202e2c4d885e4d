#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/duration.pb.h"
#include "kernels/base/errors.h"
#include "kernels/base/stop_token.h"
#include "proto/translate.h"
#include "server/auth/access_policy.h"
#include "server/generators/generators.h"

namespace tensorand::server {

// One authenticated call, apart from its transport.
class CallContext {
 public:
  CallContext(const Grant& grant, absl::Duration longest_id_ttl, StopToken stop)
      : grant_(grant),
        caller_{.owner = grant.name, .request_id_ttl = longest_id_ttl, .stop = std::move(stop)} {}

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

  // The recipe that the client must be told of if the call fails.
  void set_reserved(Recipe recipe) { reserved_ = std::move(recipe); }
  const std::optional<Recipe>& reserved() const { return reserved_; }

 private:
  absl::Status EnterNamespace(std::string_view name);
  absl::Status TakeRequestId(std::string_view id);
  absl::Status TakeTtl(const google::protobuf::Duration& ttl);

  const Grant& grant_;
  Caller caller_;
  std::optional<Recipe> reserved_;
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
