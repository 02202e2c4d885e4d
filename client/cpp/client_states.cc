#include <utility>

#include "client/cpp/call.h"
#include "client/cpp/client.h"

namespace tensorand::client {
namespace {

using Indices = std::vector<int64_t>;

// One state call. Its request has the fields that all of them share.
template <typename Request>
class StateCall {
 public:
  StateCall(Connection& connection, const std::string& name_space, const Scope& scope,
            const CallOptions& options)
      : call_(connection, options), ambiguous_(!scope.device.empty() && !scope.kind.empty()) {
    call_.Address(name_space, request_);
    if (!scope.device.empty()) request_.set_device(scope.device);
    if (!scope.kind.empty()) request_.set_kind(scope.kind);
  }

  Request* operator->() { return &request_; }

  StateCall& With(std::optional<int64_t> index) {
    if (index) request_.set_index(*index);
    return *this;
  }
  StateCall& With(const Indices& indices) {
    request_.mutable_indices()->Assign(indices.begin(), indices.end());
    return *this;
  }
  StateCall& With(const std::vector<State>& states) {
    for (const State& state : states) *request_.add_states() = state.message();
    return *this;
  }

  template <typename Reply>
  absl::StatusOr<Reply> Send(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Reply*)) {
    if (ambiguous_) return InvalidField("kind", "cannot be given together with a device");
    const auto send = [&] { return call_.Unary(method, request_); };
    if constexpr (requires { request_.request_id(); }) return call_.Change(send);
    return send();
  }

 private:
  Call call_;
  bool ambiguous_;
  Request request_;
};

absl::StatusOr<Indices> IndicesOf(const absl::StatusOr<v1::StateIndices>& reply) {
  if (!reply.ok()) return reply.status();
  return Indices(reply->indices().begin(), reply->indices().end());
}

}  // namespace

absl::Status Client::Seed(uint64_t seed, std::string_view stream, const Scope& scope,
                          const CallOptions& call) const {
  StateCall<v1::SeedRequest> request(*connection_, name_space_, scope, call);
  request->set_seed(seed);
  request->set_stream(stream);
  return request.Send(&Stub::Seed).status();
}

absl::Status Client::SeedWords(std::span<const uint32_t> words, std::string_view stream,
                               const Scope& scope, const CallOptions& call) const {
  StateCall<v1::SeedRequest> request(*connection_, name_space_, scope, call);
  request->mutable_seed_words()->Assign(words.begin(), words.end());
  request->set_stream(stream);
  return request.Send(&Stub::Seed).status();
}

absl::StatusOr<std::vector<State>> Client::GetState(const Scope& scope,
                                                    std::optional<int64_t> index,
                                                    const CallOptions& call) const {
  StateCall<v1::GetStateRequest> request(*connection_, name_space_, scope, call);
  TENSORAND_ASSIGN_OR_RETURN(const auto reply, request.With(index).Send(&Stub::GetState));
  std::vector<State> states;
  for (const v1::RegisteredState& slot : reply.states()) states.emplace_back(slot.state());
  return states;
}

absl::Status Client::SetState(const std::vector<State>& states, const Scope& scope,
                              std::optional<int64_t> index, const CallOptions& call) const {
  StateCall<v1::SetStateRequest> request(*connection_, name_space_, scope, call);
  return request.With(states).With(index).Send(&Stub::SetState).status();
}

absl::StatusOr<Indices> Client::RegisterState(const std::vector<State>& states, const Scope& scope,
                                              const CallOptions& call) const {
  StateCall<v1::RegisterStateRequest> request(*connection_, name_space_, scope, call);
  return IndicesOf(request.With(states).Send(&Stub::RegisterState));
}

absl::StatusOr<Indices> Client::GetStateIndex(const Scope& scope, const CallOptions& call) const {
  StateCall<v1::GetStateIndexRequest> request(*connection_, name_space_, scope, call);
  return IndicesOf(request.Send(&Stub::GetStateIndex));
}

absl::Status Client::SetStateIndex(const Indices& indices, const Scope& scope,
                                   const CallOptions& call) const {
  StateCall<v1::SetStateIndexRequest> request(*connection_, name_space_, scope, call);
  return request.With(indices).Send(&Stub::SetStateIndex).status();
}

absl::StatusOr<std::vector<RegisteredState>> Client::ListStates(const Scope& scope,
                                                                const CallOptions& call) const {
  StateCall<v1::ListStatesRequest> request(*connection_, name_space_, scope, call);
  std::vector<RegisteredState> states;
  do {
    TENSORAND_ASSIGN_OR_RETURN(const auto page, request.Send(&Stub::ListStates));
    for (const v1::RegisteredState& slot : page.states()) {
      states.push_back({slot.device(), slot.index(), slot.current(), State(slot.state())});
    }
    request->set_page_token(page.next_page_token());
  } while (!request->page_token().empty());
  return states;
}

absl::Status Client::DropState(const Indices& indices, const Scope& scope,
                               const CallOptions& call) const {
  StateCall<v1::DropStateRequest> request(*connection_, name_space_, scope, call);
  return request.With(indices).Send(&Stub::DropState).status();
}

absl::StatusOr<Indices> Client::ForkState(std::string_view label, const Scope& scope,
                                          std::optional<int64_t> index,
                                          const CallOptions& call) const {
  StateCall<v1::ForkStateRequest> request(*connection_, name_space_, scope, call);
  request->set_label(label);
  return IndicesOf(request.With(index).Send(&Stub::ForkState));
}

absl::StatusOr<Indices> Client::RestartFork(std::string_view label, const Scope& scope,
                                            std::optional<int64_t> index,
                                            const CallOptions& call) const {
  StateCall<v1::ForkStateRequest> request(*connection_, name_space_, scope, call);
  request->set_label(label);
  request->set_restart(true);
  return IndicesOf(request.With(index).Send(&Stub::ForkState));
}

}  // namespace tensorand::client
