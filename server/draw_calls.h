#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/call.h"
#include "server/generators/reserver.h"
#include "server/job.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls that return tensors or recipes: admit, reserve, then expand. Thread-safe.
class DrawCalls {
 public:
  DrawCalls(Generators& generators, Workshop& workshop)
      : reserver_(generators), workshop_(workshop) {}

  absl::Status Draw(Call& call, const v1::DrawRequest& request, v1::Tensor& reply);
  absl::Status StreamDraw(Call& call, const v1::DrawRequest& request, SendChunk send);
  absl::Status DrawBatch(Call& call, const v1::DrawBatchRequest& request,
                         v1::DrawBatchResponse& reply);
  absl::Status Reserve(Call& call, const v1::ReserveRequest& request, v1::Recipe& reply);
  absl::Status Expand(Call& call, const v1::ExpandRequest& request, v1::Tensor& reply);
  absl::Status StreamExpand(Call& call, const v1::ExpandRequest& request, SendChunk send);

  // Leases what `job` needs, and reserves `draw`, which has been added to it.
  absl::StatusOr<Recipe> ReserveOne(Call& call, const v1::DrawRequest& request,
                                    const ReservationRequest& draw, Job& job);

 private:
  template <typename Request>
  absl::StatusOr<std::vector<Recipe>> ReserveAll(Call& call, const Request& request,
                                                 std::span<const ReservationRequest> draws,
                                                 Reserver::Admit admit);
  absl::StatusOr<Recipe> Prepare(Call& call, const v1::DrawRequest& request, Job& job);
  absl::StatusOr<Recipe> Prepare(const v1::ExpandRequest& request, Job& job) const;

  Reserver reserver_;
  Workshop& workshop_;
};

}  // namespace tensorand::server
