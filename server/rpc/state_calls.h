#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/dispatch/devices.h"
#include "server/generators/generators.h"
#include "server/rpc/call_context.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls that read and change the generators of one device or one kind. Thread-safe.
class StateCalls {
 public:
  StateCalls(Generators& generators, const Devices& devices)
      : generators_(generators), devices_(devices) {}

  absl::Status Seed(CallContext& call, const v1::SeedRequest& request, v1::SeedResponse& reply);
  absl::Status GetState(CallContext& call, const v1::GetStateRequest& request,
                        v1::GetStateResponse& reply);
  absl::Status SetState(CallContext& call, const v1::SetStateRequest& request,
                        v1::SetStateResponse& reply);
  absl::Status RegisterState(CallContext& call, const v1::RegisterStateRequest& request,
                             v1::StateIndices& reply);
  absl::Status GetStateIndex(CallContext& call, const v1::GetStateIndexRequest& request,
                             v1::StateIndices& reply);
  absl::Status SetStateIndex(CallContext& call, const v1::SetStateIndexRequest& request,
                             v1::SetStateIndexResponse& reply);
  absl::Status ListStates(CallContext& call, const v1::ListStatesRequest& request,
                          v1::ListStatesResponse& reply);
  absl::Status DropState(CallContext& call, const v1::DropStateRequest& request,
                         v1::DropStateResponse& reply);
  absl::Status ForkState(CallContext& call, const v1::ForkStateRequest& request,
                         v1::StateIndices& reply);

  absl::Status DecodeFrameworkState(CallContext& call, const v1::FrameworkState& request,
                                    v1::State& reply);
  absl::Status EncodeFrameworkState(CallContext& call, const v1::State& request,
                                    v1::FrameworkState& reply);

 private:
  using Scope = std::vector<std::string>;  // canonical device names

  template <typename Request>
  absl::StatusOr<Scope> Enter(CallContext& call, const Request& request) const;

  // Runs change(records, space, i) for each device of the scope, once for the request id.
  template <typename Request, typename Reply, typename Change>
  absl::Status ChangeEach(const CallContext& call, const Request& request, const Scope& scope,
                          Reply& reply, const Change& change);

  absl::Status CheckStillSet(const Caller& caller, const Scope& scope, std::optional<int64_t> index,
                             int64_t revision);

  absl::StatusOr<std::vector<State>> ReadStates(
      const google::protobuf::RepeatedPtrField<v1::State>& states) const;

  Generators& generators_;
  const Devices& devices_;
};

}  // namespace tensorand::server
