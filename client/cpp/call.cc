#include "client/cpp/call.h"

#include <grpcpp/channel.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cpp/messages.h"
#include "client/cpp/polling.h"
#include "kernels/base/entropy.h"

namespace tensorand::client {
namespace {

constexpr absl::Duration kFirstPause = absl::Milliseconds(10);
constexpr absl::Duration kLongestPause = absl::Seconds(1);
constexpr absl::Duration kFirstContact = absl::Seconds(1);

// The SDK cancels only to give up, so any other cancellation is a server's going away.
bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

bool Connects(grpc::Channel& channel, absl::Time deadline) {
  grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
  while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) &&
         channel.WaitForStateChange(state, absl::ToChronoTime(deadline))) {
    state = channel.GetState(/*try_to_connect=*/true);
  }
  return state == GRPC_CHANNEL_READY;
}

absl::Duration Jittered(absl::Duration pause) {
  constexpr int kSteps = 1024;
  return pause * static_cast<int64_t>(kSteps + SystemEntropy() % kSteps) / (2 * kSteps);
}

}  // namespace

Call::Call(Connection& connection, const CallOptions& options)
    : connection_(connection), request_id_(options.request_id), start_(absl::Now()) {
  deadline_ = start_ + options.timeout.value_or(connection.options().timeout);
}

// Ids that rise with time are stored side by side, which keeps a commit small.
std::string Call::FreshId() {
  return absl::StrFormat("%014x-%016x", absl::ToUnixMicros(absl::Now()), SystemEntropy());
}

absl::Status Call::Retry(absl::FunctionRef<absl::Status(Stub&, grpc::ClientContext&)> attempt) {
  TENSORAND_RETURN_IF_ERROR(CheckNotForked());
  const ClientOptions& options = connection_.options();
  const std::optional<int64_t> revision = Revision();
  absl::Duration pause = kFirstPause;
  for (size_t attempts = 1;; ++attempts) {
    grpc::ClientContext context;
    if (deadline_ != absl::InfiniteFuture()) context.set_deadline(absl::ToChronoTime(deadline_));
    if (!options.token.empty()) context.AddMetadata("authorization", "Bearer " + options.token);
    if (expects_usual_dtype_) context.AddMetadata(kUsualDTypeHeader, "1");
    if (revision) context.AddMetadata(kRevisionHeader, absl::StrCat(*revision));
    if (takes_large_replies_)
      context.AddMetadata(kLargestReplyHeader, absl::StrCat(kLargestBatchReply));
    server_ = connection_.current();
    const Connection::Server& server = connection_.servers()[server_];
    if (!connection_.reached() && Connects(*server.channel, deadline_)) connection_.set_reached();
    absl::Status status = attempt(*server.stub, context);
    if (status.ok()) return status;
    if (given_up_ || !IsTransient(status)) return Explained(std::move(status), context);

    connection_.MoveOnFrom(server_);
    if (std::exchange(progressed_, false)) {
      start_ = absl::Now();
      pause = kFirstPause;
      attempts = 1;
    }
    const bool all_tried = attempts % connection_.servers().size() == 0;
    const absl::Duration wait = all_tried ? Jittered(pause) : absl::ZeroDuration();
    const absl::Duration patience = connection_.reached() || !all_tried
                                        ? options.retry_for
                                        : std::min(options.retry_for, kFirstContact);
    if (absl::Now() + wait >= std::min(deadline_, start_ + patience)) {
      return Explained(std::move(status), context);
    }
    PollFor(*server.channel, wait);
    // The process may have been stopped meanwhile, for longer than its request id lives.
    if (absl::Now() >= start_ + options.retry_for) return Explained(std::move(status), context);
    if (all_tried) pause = std::min(2 * pause, kLongestPause);
  }
}

// What to send as kRevisionHeader. An id that was made for this call repeats only as a retry.
std::optional<int64_t> Call::Revision() const {
  if (made_id_) return 0;
  if (request_id_.empty() || connection_.options().refuse_stale_ids) return std::nullopt;
  return connection_.changes().Revision(name_space_);
}

absl::Status Call::Explained(absl::Status failure, const grpc::ClientContext& context) const {
  if (!given_up_ && IsTransient(failure)) {
    failure = FieldError(absl::StatusCode::kUnavailable, "server",
                         Quoted(connection_.servers()[server_].address),
                         " is not available: ", failure.message(),
                         connection_.reached() ? "" : "; is tensorand-server running there?");
  } else if (!given_up_ && absl::IsDeadlineExceeded(failure)) {
    failure = FieldError(failure.code(), "timeout", "the call did not finish in time");
  }
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto recipe = trailers.find(kRecipeTrailer); recipe != trailers.end()) {
    failure.SetPayload(kRecipePayload,
                       absl::Cord(std::string_view(recipe->second.data(), recipe->second.size())));
  }
  if (!request_id_.empty() && connection_.reached())
    failure.SetPayload(kRequestIdPayload, absl::Cord(request_id_));
  return failure;
}

}  // namespace tensorand::client
