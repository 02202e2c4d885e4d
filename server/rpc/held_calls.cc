#include "server/rpc/held_calls.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"
#include "proto/requests.h"
#include "proto/translate.h"
#include "server/admission/taking_turns.h"

namespace tensorand::server {
namespace {

template <typename Request>
absl::StatusOr<absl::Duration> ReadLease(const Request& request, const HoldLimits& limits) {
  if (!request.has_lease()) return std::min(absl::Minutes(1), limits.longest_lease);
  return ReadDuration("lease", request.lease(), limits.longest_lease);
}

// Where the elements of `part`, a box of `whole`, lie in memory that has the layout of both.
absl::StatusOr<Region> InMemory(const Shape& whole, const Region& part) {
  TENSORAND_ASSIGN_OR_RETURN(const auto order, MemoryOrder(part.layout(), whole.size()));
  Shape shape;
  Box box;
  for (const size_t dimension : order) {
    shape.push_back(whole[dimension]);
    const int64_t start = part.origin()[dimension];
    box.ranges.push_back({start, start + part.shape()[dimension]});
  }
  return Region::Resolve(shape, box);
}

}  // namespace

absl::Status HeldCalls::Hold(CallContext& call, const v1::HoldRequest& request,
                             v1::HeldTensor& reply) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", request));
  TENSORAND_RETURN_IF_ERROR(call.Enter(request.draw()));
  TENSORAND_ASSIGN_OR_RETURN(const absl::Duration lease,
                             ReadLease(request, held_tensors_.limits()));
  const Caller& caller = call.caller();
  const std::string fingerprint =
      caller.request_id.empty()
          ? ""
          : caller.request_id + RequestLog::Fingerprint(caller, ArgumentsOf(request.draw()));
  DrawAdmission admission(resources_, caller, DrawAdmission::Reply::kNone);
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw, admission.AddDraw(request.draw()));
  if (std::optional<v1::HeldTensor> first = held_tensors_.Recall(caller.space, fingerprint)) {
    reply = *std::move(first);
    // Repeating the reservation changes nothing, but refuses an id from before a reseed.
    const auto admit_any = [](size_t, const Recipe&) { return absl::OkStatus(); };
    return draws_.ReserveOne(call, request.draw(), draw, admit_any).status();
  }

  TENSORAND_RETURN_IF_ERROR(admission.TakeResources());
  std::optional<ResidentTensor> held;
  int64_t held_bytes = 0;
  const auto allocate = [&]() -> absl::Status {
    if (held && held_bytes == admission.data_bytes()) return absl::OkStatus();
    held.reset();
    TENSORAND_ASSIGN_OR_RETURN(
        held, held_tensors_.Allocate(caller.owner, admission.device(), admission.data_bytes()));
    held_bytes = admission.data_bytes();
    return absl::OkStatus();
  };
  const auto admit = [&](size_t position, const Recipe& recipe) -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(admission.Admit(position, recipe));
    return allocate();
  };
  // This is slow, so it is tried outside the transaction, where only the dtype may still change.
  if (admission.Weigh(0, draw.tensor.dtype).ok()) allocate().IgnoreError();
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe,
                             draws_.ReserveOne(call, request.draw(), draw, admit));
  ResidentTensor tensor = std::move(held).value();  // NOLINT(bugprone-unchecked-optional-access)
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion, admission.Begin(0, recipe, tensor.info));
  if (admission.is_heavy()) TENSORAND_RETURN_IF_ERROR(caller.TakeCore());
  TENSORAND_RETURN_IF_ERROR(tensor.buffer.Fill(expansion, TakingTurns(caller)));
  reply = held_tensors_.Put(caller, fingerprint, std::move(tensor), lease);
  return absl::OkStatus();
}

absl::Status HeldCalls::ReadHeld(CallContext& call, const v1::ReadHeldRequest& request,
                                 SendChunk send) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  TENSORAND_ASSIGN_OR_RETURN(const auto held,
                             held_tensors_.Find(call.caller().space, request.handle()));
  v1::TensorInfo info = held->info;
  const Shape whole(info.shape().begin(), info.shape().end());
  const auto dtype = static_cast<DType>(info.dtype());
  TENSORAND_ASSIGN_OR_RETURN(const Box box, FromProto(request.box()));
  TENSORAND_ASSIGN_OR_RETURN(const Region part,
                             Region::Resolve(whole, box, static_cast<Layout>(info.layout())));
  TENSORAND_ASSIGN_OR_RETURN(const Region in_memory, InMemory(whole, part));
  Describe(part, dtype, info);
  TENSORAND_RETURN_IF_ERROR(CheckStartByte(request.start_byte(), info.size_bytes(), dtype));

  TENSORAND_ASSIGN_OR_RETURN(const Budget::Charge thread,
                             resources_.streams.Take(1, call.caller().party));
  TENSORAND_ASSIGN_OR_RETURN(const Budget::Charge memory,
                             resources_.memory.Take(kStreamBytes, call.caller().party));
  const auto read = [&](int64_t offset, std::span<std::byte> out) {
    const absl::Cleanup leave = [&] { call.caller().LeaveCore(); };
    return held->buffer.Read(in_memory, SizeOf(dtype), offset, out, TakingTurns(call.caller()));
  };
  return resources_.SendChunks(std::move(info), request.start_byte(), held->buffer.device(), read,
                               send);
}

absl::Status HeldCalls::ExportHeld(CallContext& call, const v1::ExportHeldRequest& request,
                                   v1::ExportHeldResponse& reply) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  if (!held_tensors_.limits().cuda_ipc) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "handle",
                      "this server does not let tensors be mapped; it needs --cuda-ipc");
  }
  TENSORAND_ASSIGN_OR_RETURN(const auto held,
                             held_tensors_.Find(call.caller().space, request.handle()));
  TENSORAND_ASSIGN_OR_RETURN(const IpcTicket ticket, held->buffer.Export());
  reply.set_cuda_ipc_handle(ticket.handle);
  reply.set_pci_bus_id(ticket.pci_bus_id);
  return absl::OkStatus();
}

absl::Status HeldCalls::RenewHeld(CallContext& call, const v1::RenewHeldRequest& request,
                                  v1::HeldTensor& reply) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  TENSORAND_ASSIGN_OR_RETURN(const absl::Duration lease,
                             ReadLease(request, held_tensors_.limits()));
  TENSORAND_ASSIGN_OR_RETURN(reply,
                             held_tensors_.Renew(call.caller().space, request.handle(), lease));
  return absl::OkStatus();
}

absl::Status HeldCalls::ReleaseHeld(CallContext& call, const v1::ReleaseHeldRequest& request,
                                    v1::ReleaseHeldResponse& /*reply*/) {
  TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  held_tensors_.Release(call.caller().space, request.handle());
  return absl::OkStatus();
}

}  // namespace tensorand::server
