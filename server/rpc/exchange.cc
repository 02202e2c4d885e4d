#include "server/rpc/exchange.h"

#include <grpcpp/impl/proto_utils.h>

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/numbers.h"
#include "server/rpc/connection.h"
#include "server/rpc/request_cost.h"

namespace tensorand::server {
namespace {

using Protobuf = grpc::SerializationTraits<google::protobuf::Message>;

constexpr std::chrono::milliseconds kBetweenLooks{10};
// Parsing more takes longer than a light call does.
constexpr size_t kLightRequestBytes = size_t{32} << 10;

absl::Status Cancelled() { return absl::CancelledError("the client has gone, or its time is up"); }

}  // namespace

Exchange::Exchange(const CallSupport& support, grpc::ServerContext& context, Bytes bytes)
    : support_(support),
      context_(context),
      bytes_(bytes),
      next_look_(Clock::now() + kBetweenLooks) {}

grpc::Status Exchange::Serve(std::string_view method, Handler handle) {
  const Clock::time_point start = Clock::now();
  support_.metrics.BeginCall();
  CallReport report{
      .method = method, .status = Run(handle), .space = space_, .request_id = request_id_};
  if (call_) {
    AddTrailers(*call_, report.status);
    report.token_name = call_->grant().name;
    if (report.space.empty()) report.space = call_->caller().space;
    report.recipes = call_->reserved().recipes;
  }
  report.time = absl::FromChrono(Clock::now() - start);
  support_.metrics.EndCall(report);
  support_.log.Write(report, [&] { return context_.peer(); });
  return ToGrpc(report.status);
}

absl::Status Exchange::Run(Handler handle) {
  TENSORAND_ASSIGN_OR_RETURN(const Grant* grant,
                             support_.access.Authenticate(Header("authorization")));
  // Until its request is read, a call is in a namespace of its connection's own.
  party_.space = party_.connection = ConnectionOf(context_);
  TENSORAND_ASSIGN_OR_RETURN(thread_, support_.resources.threads.Take(1, party_));
  const StopToken stop([this]() -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(CheckCancelled());
    return turn_.Yield();
  });
  CallContext& call = call_.emplace(*grant, support_.longest_id_ttl, stop, &turn_);
  call.set_party(party_);
  call.set_expects_usual_dtype(!Header(kUsualDTypeHeader).empty());
  if (const std::string_view stated = Header(kLargestReplyHeader); !stated.empty()) {
    int64_t bytes = 0;
    if (!absl::SimpleAtoi(stated, &bytes)) {
      return InvalidField(kLargestReplyHeader, Quoted(stated), " is not a number of bytes");
    }
    call.set_largest_reply(std::max(bytes, kLargestReply));
  }
  if (const std::string_view stated = Header(kRevisionHeader); !stated.empty()) {
    int64_t revision = 0;
    if (!absl::SimpleAtoi(stated, &revision) || revision < 0) {
      return InvalidField(kRevisionHeader, Quoted(stated), " is not a revision from a reply, or 0");
    }
    call.set_revision(revision);
  }
  return handle(*this, call);
}

// With the token's name, because a draw that brings its own seed may name anyone's namespace.
absl::Status Exchange::JoinNamespace() {
  if (!call_) return absl::InternalError("a request was read before its call began");
  named_ = true;
  party_.space = absl::HashOf(call_->grant().name, space_.empty() ? "default" : space_);
  call_->set_party(party_);
  support_.resources.cores.Notice(party_);
  thread_.reset();
  TENSORAND_ASSIGN_OR_RETURN(thread_, support_.resources.threads.Take(1, party_));
  return absl::OkStatus();
}

absl::StatusOr<bool> Exchange::ReceiveMessage(google::protobuf::Message& request) {
  turn_.Leave();
  grpc::ByteBuffer bytes;
  bool received = false;
  TENSORAND_RETURN_IF_ERROR(support_.resources.reads.Pass(party_.connection, cancellation_, [&] {
    received = bytes_.reader.Read(&bytes);
    return bytes.Length();
  }));
  if (!received) return false;
  // Those that wait for a core with their bytes count against the budget too.
  if (bytes.Length() > kLightRequestBytes) {
    TENSORAND_ASSIGN_OR_RETURN(request_memory_, support_.resources.memory.Take(
                                                    static_cast<int64_t>(bytes.Length()), party_));
    TENSORAND_RETURN_IF_ERROR(turn_.Take());
  }
  TENSORAND_ASSIGN_OR_RETURN(const int64_t needed,
                             MemoryForRequest(bytes, *request.GetDescriptor()));
  request_memory_.reset();
  TENSORAND_ASSIGN_OR_RETURN(request_memory_, support_.resources.memory.Take(needed, party_));
  if (!Protobuf::Deserialize(&bytes, &request).ok()) return Malformed(*request.GetDescriptor());
  return true;
}

absl::Status Exchange::NoRequest() const {
  return context_.IsCancelled() ? Cancelled() : InvalidField("request", "is missing");
}

absl::Status Exchange::Send(const google::protobuf::Message& reply, bool last) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  TENSORAND_RETURN_IF_ERROR(FromGrpc(Protobuf::Serialize(reply, &bytes, &owned)));
  return bytes_.write(bytes, last) ? absl::OkStatus() : Cancelled();
}

// Asking gRPC polls the network, so one thread asks, and not often.
absl::Status Exchange::CheckCancelled() {
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_look_;
  if (now >= due && next_look_.compare_exchange_strong(due, Clock::time_point::max())) {
    cancelled_ = context_.IsCancelled();
    next_look_ = now + kBetweenLooks;
  }
  return cancelled_ ? Cancelled() : absl::OkStatus();
}

std::string_view Exchange::Header(const char* name) const {
  const auto found = context_.client_metadata().find(name);
  if (found == context_.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

void Exchange::AddTrailers(const CallContext& call, const absl::Status& outcome) {
  const std::vector<Recipe>& recipes = call.reserved().recipes;
  if (outcome.ok() || recipes.size() != 1) return;
  v1::Recipe recipe;
  ToProto(recipes.front(), recipe);
  context_.AddTrailingMetadata(kRecipeTrailer, recipe.SerializeAsString());
  context_.AddTrailingMetadata(kRequestIdTrailer, call.caller().request_id);
}

}  // namespace tensorand::server
