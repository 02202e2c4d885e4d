#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/admission/draw_admission.h"
#include "server/generators/reserver.h"
#include "server/rpc/call_context.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The calls that return tensors or recipes: admit, reserve, then expand. Thread-safe.
class DrawCalls {
 public:
  DrawCalls(Generators& generators, DrawResources& resources)
      : reserver_(generators), resources_(resources) {}

  absl::Status Draw(CallContext& call, const v1::DrawRequest& request, v1::Tensor& reply);
  absl::Status StreamDraw(CallContext& call, const v1::DrawRequest& request, SendChunk send);
  absl::Status DrawBatch(CallContext& call, const v1::DrawBatchRequest& request,
                         v1::DrawBatchResponse& reply);
  absl::Status Reserve(CallContext& call, const v1::ReserveRequest& request, v1::Recipe& reply);
  absl::Status ReserveBlock(CallContext& call, const v1::ReserveBlockRequest& request,
                            v1::Block& reply);
  absl::Status Expand(CallContext& call, const v1::ExpandRequest& request, v1::Tensor& reply);
  absl::Status StreamExpand(CallContext& call, const v1::ExpandRequest& request, SendChunk send);

  absl::StatusOr<Recipe> ReserveOne(CallContext& call, const v1::DrawRequest& request,
                                    const ReservationRequest& draw, AdmitDraw admit);

 private:
  // Leaves the recipes in `call`.
  template <typename Request>
  absl::Status ReserveAll(CallContext& call, const Request& request,
                          std::span<const ReservationRequest> draws, AdmitDraw admit);
  absl::StatusOr<Recipe> Prepare(CallContext& call, const v1::DrawRequest& request,
                                 DrawAdmission& admission);
  absl::StatusOr<Recipe> Prepare(const v1::ExpandRequest& request, DrawAdmission& admission) const;

  Reserver reserver_;
  DrawResources& resources_;
};

}  // namespace tensorand::server
