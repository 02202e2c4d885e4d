#pragma once

#include "absl/status/status.h"
#include "proto/requests.h"
#include "server/admission/draw_resources.h"
#include "server/rpc/call_context.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls that say what this server can run. Thread-safe.
class CatalogCalls {
 public:
  CatalogCalls(Generators& generators, DrawResources& resources)
      : generators_(generators), resources_(resources) {}

  absl::Status ListDevices(CallContext& call, const v1::ListDevicesRequest& request,
                           v1::ListDevicesResponse& reply);
  absl::Status ListKernels(CallContext& call, const v1::ListKernelsRequest& request,
                           v1::ListKernelsResponse& reply);
  absl::Status Explain(CallContext& call, const v1::DrawRequest& request, v1::Explanation& reply);

 private:
  absl::StatusOr<State> StateFor(const Caller& caller, const ReservationRequest& draw);

  Generators& generators_;
  DrawResources& resources_;
};

}  // namespace tensorand::server
