#include "server/rpc/draw_calls.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/selection/operand_checks.h"
#include "proto/requests.h"
#include "proto/translate.h"

namespace tensorand::server {

namespace {

absl::Status AdmitAny(size_t /*position*/, const Recipe& /*recipe*/) { return absl::OkStatus(); }

}  // namespace

// Draws that bring their own seeds need no namespace, and so no right to one.
template <typename Request>
absl::Status DrawCalls::ReserveAll(CallContext& call, const Request& request,
                                   std::span<const ReservationRequest> draws, AdmitDraw admit) {
  if (std::ranges::any_of(draws, [](const ReservationRequest& draw) { return !draw.own_state; })) {
    TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  }
  const auto admit_if_expected = [&](size_t position, const Recipe& recipe) {
    const DType usual = draws[position].tensor.dtype;
    if (recipe.tensor.dtype == usual || !call.expects_usual_dtype()) return admit(position, recipe);
    return InvalidField("out", "has room for ", Name(usual), ", but ", recipe.start.stream.name,
                        " gives ", Name(recipe.tensor.dtype), " unless it is given a dtype");
  };
  TENSORAND_ASSIGN_OR_RETURN(Reserved reserved,
                             reserver_.Reserve(call.caller(), draws, admit_if_expected));
  call.set_reserved(std::move(reserved));
  return absl::OkStatus();
}

absl::StatusOr<Recipe> DrawCalls::Prepare(CallContext& call, const v1::DrawRequest& request,
                                          DrawAdmission& admission) {
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw, admission.AddDraw(request));
  TENSORAND_RETURN_IF_ERROR(admission.TakeResources());
  return ReserveOne(call, request, draw, std::bind_front(&DrawAdmission::Admit, &admission));
}

absl::StatusOr<Recipe> DrawCalls::ReserveOne(CallContext& call, const v1::DrawRequest& request,
                                             const ReservationRequest& draw, AdmitDraw admit) {
  TENSORAND_RETURN_IF_ERROR(ReserveAll(call, request, {&draw, 1}, admit));
  return call.reserved().recipes.front();
}

absl::StatusOr<Recipe> DrawCalls::Prepare(const v1::ExpandRequest& request,
                                          DrawAdmission& admission) const {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
  if (!request.has_recipe()) return InvalidField("recipe", "is required");
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, FromProto(request.recipe(), resources_.registry));
  TENSORAND_RETURN_IF_ERROR(
      admission.Add(recipe.tensor, request.delivery(), DeviceName{}, request.start_byte()));
  TENSORAND_RETURN_IF_ERROR(admission.TakeResources());
  TENSORAND_RETURN_IF_ERROR(admission.Admit(0, recipe));
  return recipe;
}

absl::Status DrawCalls::Draw(CallContext& call, const v1::DrawRequest& request, v1::Tensor& reply) {
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kTensor);
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, Prepare(call, request, admission));
  return admission.Fill(0, recipe, reply);
}

absl::Status DrawCalls::StreamDraw(CallContext& call, const v1::DrawRequest& request,
                                   SendChunk send) {
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kStream);
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, Prepare(call, request, admission));
  return admission.Stream(recipe, send);
}

absl::Status DrawCalls::Expand(CallContext& call, const v1::ExpandRequest& request,
                               v1::Tensor& reply) {
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kTensor);
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, Prepare(request, admission));
  return admission.Fill(0, recipe, reply);
}

absl::Status DrawCalls::StreamExpand(CallContext& call, const v1::ExpandRequest& request,
                                     SendChunk send) {
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kStream);
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, Prepare(request, admission));
  return admission.Stream(recipe, send);
}

absl::Status DrawCalls::DrawBatch(CallContext& call, const v1::DrawBatchRequest& request,
                                  v1::DrawBatchResponse& reply) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
  if (std::cmp_greater(request.draws_size(), kLightDraws)) {
    TENSORAND_RETURN_IF_ERROR(call.caller().TakeCore());
  }
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kBatch,
                          call.largest_reply());
  std::vector<ReservationRequest> draws;
  draws.reserve(request.draws_size());
  for (const v1::DrawBatchRequest::Item& item : request.draws()) {
    absl::StatusOr<ReservationRequest> draw = admission.AddDraw(item);
    if (!draw.ok()) return AtDraw(draws.size(), request.draws_size(), draw.status());
    draws.push_back(*std::move(draw));
  }
  TENSORAND_RETURN_IF_ERROR(admission.TakeResources());
  TENSORAND_RETURN_IF_ERROR(
      ReserveAll(call, request, draws, std::bind_front(&DrawAdmission::Admit, &admission)));
  const std::vector<Recipe>& recipes = call.reserved().recipes;

  // The recipes would not fit a trailer, so a failure travels in the reply, beside its recipe.
  for (size_t i = 0; i < recipes.size(); ++i) {
    const absl::Status filled = admission.Fill(i, recipes[i], *reply.add_tensors());
    if (filled.ok()) continue;
    TENSORAND_RETURN_IF_ERROR(call.stop().Check());
    v1::DrawBatchResponse::Failure& failure = *reply.add_failures();
    failure.set_position(static_cast<int32_t>(i));
    failure.set_code(filled.raw_code());
    failure.set_message(filled.message());
  }
  return absl::OkStatus();
}

absl::Status DrawCalls::Reserve(CallContext& call, const v1::ReserveRequest& request,
                                v1::Recipe& reply) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
  v1::TensorSpec tensor = request.tensor();
  v1::Source source = request.source();
  v1::Delivery unused;
  TENSORAND_RETURN_IF_ERROR(ApplyExamples(request.like(), tensor, source, unused).status());
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw,
                             ReadReservationRequest(tensor, source, resources_.registry));
  TENSORAND_RETURN_IF_ERROR(resources_.CheckLimits(draw.tensor.shape));
  TENSORAND_RETURN_IF_ERROR(CheckWholeOperands(draw.tensor, TakingTurns(call.caller())));
  TENSORAND_RETURN_IF_ERROR(ReserveAll(call, request, {&draw, 1}, AdmitAny));
  ToProto(call.reserved().recipes.front(), reply);
  return absl::OkStatus();
}

absl::Status DrawCalls::ReserveBlock(CallContext& call, const v1::ReserveBlockRequest& request,
                                     v1::Block& reply) {
  constexpr uint64_t kLargestBlock = uint64_t{1} << 32;
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
  if (request.size() == 0 || request.size() > kLargestBlock) {
    return InvalidField("size", "must be from 1 to ", kLargestBlock, ", not ", request.size());
  }
  ReservationRequest block{.block = request.size()};
  TENSORAND_ASSIGN_OR_RETURN(block.generator, DeviceName::Parse(request.device()));
  if (request.has_index()) block.index = request.index();
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  TENSORAND_ASSIGN_OR_RETURN(const Reserved reserved,
                             reserver_.Reserve(call.caller(), {&block, 1}, AdmitAny));
  reply.set_stamp(reserved.stamp);
  ToProto(reserved.recipes.front().start, *reply.mutable_start());
  reply.set_end_offset(reply.start().offset() + request.size());
  return absl::OkStatus();
}

}  // namespace tensorand::server
