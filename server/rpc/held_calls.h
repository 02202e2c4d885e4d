#pragma once

#include "absl/status/statusor.h"
#include "server/admission/draw_resources.h"
#include "server/held/held_tensor_table.h"
#include "server/rpc/call_context.h"
#include "server/rpc/draw_calls.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls on tensors that stay in the server. Thread-safe.
class HeldCalls {
 public:
  HeldCalls(DrawCalls& draws, DrawResources& resources, HeldTensorTable& held_tensors)
      : draws_(draws), resources_(resources), held_tensors_(held_tensors) {}

  absl::Status Hold(CallContext& call, const v1::HoldRequest& request, v1::HeldTensor& reply);
  absl::Status ReadHeld(CallContext& call, const v1::ReadHeldRequest& request, SendChunk send);
  absl::Status ExportHeld(CallContext& call, const v1::ExportHeldRequest& request,
                          v1::ExportHeldResponse& reply);
  absl::Status RenewHeld(CallContext& call, const v1::RenewHeldRequest& request,
                         v1::HeldTensor& reply);
  absl::Status ReleaseHeld(CallContext& call, const v1::ReleaseHeldRequest& request,
                           v1::ReleaseHeldResponse& reply);

 private:
  DrawCalls& draws_;
  DrawResources& resources_;
  HeldTensorTable& held_tensors_;
};

}  // namespace tensorand::server
