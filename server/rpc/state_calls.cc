#include "server/rpc/state_calls.h"

#include <concepts>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "kernels/base/errors.h"
#include "proto/requests.h"
#include "proto/translate.h"
#include "server/rpc/paging.h"

namespace tensorand::server {
namespace {

template <typename Request>
std::optional<int64_t> IndexOf(const Request& request) {
  if constexpr (requires { request.index(); }) {
    if (request.has_index()) return request.index();
  }
  return std::nullopt;
}

absl::Status CheckOneEach(std::string_view field, int entries, size_t devices) {
  if (std::cmp_equal(entries, devices)) return absl::OkStatus();
  return InvalidField(field, "needs one entry for each device, which is ", devices, ", not ",
                      entries);
}

absl::Status Append(const absl::StatusOr<int64_t>& index, v1::StateIndices& out) {
  if (index.ok()) out.add_indices(*index);
  return index.status();
}

void Describe(const Slot& slot, v1::RegisteredState& out) {
  out.set_device(slot.device);
  out.set_index(slot.index);
  out.set_current(slot.current);
  ToProto(slot.state, *out.mutable_state());
}

// Whether the call seeds, sets or switches a state, and so tells its caller the revision.
template <typename Request>
bool Redirects(const Request& request) {
  if constexpr (requires { request.restart(); }) return request.restart();
  return true;
}

}  // namespace

template <typename Request>
absl::StatusOr<StateCalls::Scope> StateCalls::Enter(CallContext& call,
                                                    const Request& request) const {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  if (!request.has_kind()) {
    TENSORAND_ASSIGN_OR_RETURN(const DeviceName device, DeviceName::Parse(request.device()));
    return Scope{device.ToString()};
  }
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName first, DeviceName::Parse(request.kind(), "kind"));
  if (request.kind().find(':') != std::string::npos) {
    return InvalidField("kind", Quoted(request.kind()), " is a device, not a kind such as gpu");
  }
  TENSORAND_RETURN_IF_ERROR(devices_.Find(first, "kind").status());
  Scope scope;
  for (const Device* device : devices_.All()) {
    if (device->info().name.kind == first.kind) scope.push_back(device->info().name.ToString());
  }
  return scope;
}

template <typename Request, typename Reply, typename Change>
absl::Status StateCalls::ChangeEach(const CallContext& call, const Request& request,
                                    const Scope& scope, Reply& reply, const Change& change) {
  bool is_repeat = true;
  const auto change_all = [&](MeteredTransaction& records,
                              NamespaceTransaction& space) -> absl::StatusOr<std::string> {
    is_repeat = false;
    for (int i = 0; i < std::ssize(scope); ++i)
      TENSORAND_RETURN_IF_ERROR(change(records, space, i));
    if constexpr (requires { reply.revision(); }) {
      if (Redirects(request)) reply.set_revision(space.record().revision());
    }
    return reply.SerializeAsString();
  };
  TENSORAND_ASSIGN_OR_RETURN(const std::string result,
                             generators_.Once(call.caller(), ArgumentsOf(request), change_all));
  TENSORAND_ASSIGN_OR_RETURN(reply, MeteredTransaction::Decode<Reply>(result));
  if constexpr (std::same_as<Request, v1::SeedRequest> ||
                std::same_as<Request, v1::SetStateRequest>) {
    if (is_repeat) return CheckStillSet(call.caller(), scope, IndexOf(request), reply.revision());
  }
  return absl::OkStatus();
}

// A repeat changes nothing, so a caller who has set the state since would draw from the wrong one.
absl::Status StateCalls::CheckStillSet(const Caller& caller, const Scope& scope,
                                       std::optional<int64_t> index, int64_t revision) {
  // Ids that were stored with no revision cannot be placed.
  if (revision == 0 || !caller.MayHaveChangedSince(revision)) return absl::OkStatus();
  return generators_.Peek(caller,
                          [&](MeteredTransaction&, NamespaceTransaction& space) -> absl::Status {
                            for (const std::string& device : scope) {
                              const absl::StatusOr<Slot> slot = space.Get(device, index);
                              if (absl::IsNotFound(slot.status())) continue;
                              TENSORAND_RETURN_IF_ERROR(slot.status());
                              if (std::cmp_greater(slot->generation, revision))
                                return RequestLog::Stale(caller);
                            }
                            return absl::OkStatus();
                          });
}

absl::StatusOr<std::vector<State>> StateCalls::ReadStates(
    const google::protobuf::RepeatedPtrField<v1::State>& states) const {
  std::vector<State> read;
  for (const v1::State& state : states) {
    absl::StatusOr<State> one = FromProto(state, generators_.registry());
    if (!one.ok() && states.size() == 1) return one.status();
    if (!one.ok()) return Prefixed(absl::StrCat("states[", read.size(), "]."), one.status());
    read.push_back(*std::move(one));
  }
  return read;
}

absl::Status StateCalls::Seed(CallContext& call, const v1::SeedRequest& request,
                              v1::SeedResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  TENSORAND_ASSIGN_OR_RETURN(const State state, ReadSeed(request, generators_.registry()));
  const bool all = request.scope_case() == v1::SeedRequest::SCOPE_NOT_SET;
  return ChangeEach(call, request, scope, reply,
                    [&](MeteredTransaction&, NamespaceTransaction& space, int i) {
                      return all ? space.SeedAll(state) : space.Set(scope[i], std::nullopt, state);
                    });
}

absl::Status StateCalls::GetState(CallContext& call, const v1::GetStateRequest& request,
                                  v1::GetStateResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  return generators_.Within(
      call.caller(), [&](MeteredTransaction&, NamespaceTransaction& space) -> absl::Status {
        for (const std::string& device : scope) {
          TENSORAND_ASSIGN_OR_RETURN(const Slot slot, space.Get(device, IndexOf(request)));
          Describe(slot, *reply.add_states());
          reply.add_stamps(Stamp(space.record().incarnation(), slot.index, slot.generation));
        }
        return absl::OkStatus();
      });
}

absl::Status StateCalls::SetState(CallContext& call, const v1::SetStateRequest& request,
                                  v1::SetStateResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  TENSORAND_RETURN_IF_ERROR(CheckOneEach("states", request.states_size(), scope.size()));
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<State> states, ReadStates(request.states()));
  return ChangeEach(call, request, scope, reply,
                    [&](MeteredTransaction&, NamespaceTransaction& space, int i) {
                      return space.Set(scope[i], IndexOf(request), states[i]);
                    });
}

absl::Status StateCalls::RegisterState(CallContext& call, const v1::RegisterStateRequest& request,
                                       v1::StateIndices& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  if (!request.states().empty()) {
    TENSORAND_RETURN_IF_ERROR(CheckOneEach("states", request.states_size(), scope.size()));
  }
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<State> states, ReadStates(request.states()));
  return ChangeEach(
      call, request, scope, reply,
      [&](MeteredTransaction&, NamespaceTransaction& space, int i) -> absl::Status {
        TENSORAND_ASSIGN_OR_RETURN(const Slot current, space.Get(scope[i], std::nullopt));
        return Append(space.Register(scope[i], states.empty() ? current.state : states[i]), reply);
      });
}

absl::Status StateCalls::GetStateIndex(CallContext& call, const v1::GetStateIndexRequest& request,
                                       v1::StateIndices& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  return generators_.Peek(
      call.caller(), [&](MeteredTransaction&, NamespaceTransaction& space) -> absl::Status {
        for (const std::string& device : scope) {
          TENSORAND_ASSIGN_OR_RETURN(const Slot slot, space.Get(device, std::nullopt));
          reply.add_indices(slot.index);
        }
        return absl::OkStatus();
      });
}

absl::Status StateCalls::SetStateIndex(CallContext& call, const v1::SetStateIndexRequest& request,
                                       v1::SetStateIndexResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  TENSORAND_RETURN_IF_ERROR(CheckOneEach("indices", request.indices_size(), scope.size()));
  return ChangeEach(call, request, scope, reply,
                    [&](MeteredTransaction&, NamespaceTransaction& space, int i) {
                      return space.Switch(scope[i], request.indices(i));
                    });
}

absl::Status StateCalls::ListStates(CallContext& call, const v1::ListStatesRequest& request,
                                    v1::ListStatesResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  TENSORAND_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  size_t device = 0;
  int64_t from = 0;
  const std::pair<std::string_view, std::string_view> cursor = absl::StrSplit(page.cursor, ' ');
  if (!page.cursor.empty() &&
      !(absl::SimpleAtoi(cursor.first, &device) && absl::SimpleAtoi(cursor.second, &from))) {
    return BadPageToken();
  }
  return generators_.Within(
      call.caller(), [&](MeteredTransaction&, NamespaceTransaction& space) -> absl::Status {
        for (; device < scope.size(); ++device, from = 0) {
          const size_t room = page.size - reply.states_size();
          TENSORAND_ASSIGN_OR_RETURN(const auto slots, space.List(scope[device], from, room + 1));
          for (size_t i = 0; i < slots.size() && i < room; ++i)
            Describe(slots[i], *reply.add_states());
          if (slots.size() > room) {
            reply.set_next_page_token(PageToken(absl::StrCat(device, " ", slots.back().index)));
            break;
          }
        }
        return absl::OkStatus();
      });
}

absl::Status StateCalls::DropState(CallContext& call, const v1::DropStateRequest& request,
                                   v1::DropStateResponse& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  TENSORAND_RETURN_IF_ERROR(CheckOneEach("indices", request.indices_size(), scope.size()));
  return ChangeEach(call, request, scope, reply,
                    [&](MeteredTransaction& records, NamespaceTransaction& space, int i) {
                      records.WaiveQuotas();
                      return space.Drop(scope[i], request.indices(i));
                    });
}

absl::Status StateCalls::ForkState(CallContext& call, const v1::ForkStateRequest& request,
                                   v1::StateIndices& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const Scope scope, Enter(call, request));
  return ChangeEach(
      call, request, scope, reply, [&](MeteredTransaction&, NamespaceTransaction& space, int i) {
        return Append(space.Fork(scope[i], IndexOf(request), request.label(), request.restart()),
                      reply);
      });
}

absl::Status StateCalls::DecodeFrameworkState(CallContext& /*call*/,
                                              const v1::FrameworkState& request, v1::State& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, generators_.registry().DecodeFrameworkState(
                                                    request.stream(), request.data()));
  ToProto(state, reply);
  return absl::OkStatus();
}

absl::Status StateCalls::EncodeFrameworkState(CallContext& /*call*/, const v1::State& request,
                                              v1::FrameworkState& reply) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, FromProto(request, generators_.registry()));
  TENSORAND_ASSIGN_OR_RETURN(*reply.mutable_data(),
                             generators_.registry().EncodeFrameworkState(state));
  reply.set_stream(ToString(state.stream));
  return absl::OkStatus();
}

}  // namespace tensorand::server
