#pragma once

#include "absl/status/status.h"
#include "proto/requests.h"
#include "server/call.h"
#include "server/workshop.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls that say what this server can run. Thread-safe.
class CatalogCalls {
 public:
  CatalogCalls(Generators& generators, Workshop& workshop)
      : generators_(generators), workshop_(workshop) {}

  absl::Status ListDevices(Call& call, const v1::ListDevicesRequest& request,
                           v1::ListDevicesResponse& reply);
  absl::Status ListKernels(Call& call, const v1::ListKernelsRequest& request,
                           v1::ListKernelsResponse& reply);
  absl::Status Explain(Call& call, const v1::DrawRequest& request, v1::Explanation& reply);

 private:
  absl::StatusOr<State> StateFor(const Caller& caller, const ReservationRequest& draw);

  Generators& generators_;
  Workshop& workshop_;
};

}  // namespace tensorand::server
