#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/connection.h"
#include "client/cpp/requests.h"
#include "kernels/base/errors.h"
#include "proto/wire.h"

namespace tensorand::client {

// One call of the SDK, through as many attempts as it takes.
class Call {
 public:
  Call(Connection& connection, const CallOptions& options);

  // Names the namespace, and gives a request that changes something its id.
  template <typename Request>
  void Address(const std::string& name_space, Request& request) {
    request.set_namespace_(name_space);
    name_space_ = name_space;
    if constexpr (requires { request.request_id(); }) {
      if (request_id_.empty()) {
        request_id_ = FreshId();
        made_id_ = true;
        request.mutable_request_id_ttl()->set_seconds(kOwnIdSeconds);
      }
      request.set_request_id(request_id_);
    }
  }

  Call& TakeLargeReplies() {
    takes_large_replies_ = true;
    return *this;
  }

  // Has a draw with no dtype refused, before it is reserved, if its stream's is not the usual one.
  void ExpectUsualDType() { expects_usual_dtype_ = true; }

  // Repeats `attempt`, on one server after another, while it fails for want of a server.
  absl::Status Retry(absl::FunctionRef<absl::Status(Stub&, grpc::ClientContext&)> attempt);

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Unary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Reply*),
                              const Request& request) {
    Reply reply;
    TENSORAND_RETURN_IF_ERROR(Retry([&](Stub& stub, grpc::ClientContext& context) {
      return FromGrpc((stub.*method)(&context, request, &reply));
    }));
    return reply;
  }

  // Surrounds `send`, which makes a call that may seed, set, switch or remove states.
  template <typename Send>
  auto Change(const Send& send) -> decltype(send()) {
    TENSORAND_RETURN_IF_ERROR(CheckNotForked());
    connection_.changes().AwaitFetches(deadline_);
    auto reply = send();
    int64_t revision = 0;
    if constexpr (requires { reply->revision(); }) revision = reply.ok() ? reply->revision() : 0;
    connection_.changes().Note(name_space_, revision);
    return reply;
  }

  // Calls `take` with each page of a list.
  template <typename Method, typename Request, typename Take>
  absl::Status Pages(Method method, Request request, const Take& take) {
    do {
      TENSORAND_ASSIGN_OR_RETURN(const auto page, Unary(method, request));
      take(page);
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return absl::OkStatus();
  }

  // What remains needs no request id, so the time for retries starts again at the next failure.
  void NoteProgress() { progressed_ = true; }
  // The attempt under way is the last.
  void GiveUp() { given_up_ = true; }

  // Of the last attempt.
  size_t server() const { return server_; }

 private:
  static constexpr int kOwnIdSeconds = 120;
  static std::string FreshId();

  std::optional<int64_t> Revision() const;
  absl::Status Explained(absl::Status failure, const grpc::ClientContext& context) const;

  Connection& connection_;
  std::string name_space_;
  std::string request_id_;
  bool made_id_ = false;
  absl::Time deadline_;
  absl::Time start_;
  bool progressed_ = false;
  bool given_up_ = false;
  bool takes_large_replies_ = false;
  bool expects_usual_dtype_ = false;
  size_t server_ = 0;
};

}  // namespace tensorand::client
