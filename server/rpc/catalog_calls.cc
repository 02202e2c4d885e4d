#include "server/rpc/catalog_calls.h"

#include <string>
#include <utility>
#include <vector>

#include "proto/examples.h"
#include "server/admission/draw_admission.h"
#include "server/rpc/paging.h"

namespace tensorand::server {
namespace {

void Describe(const KernelKey& key, v1::Kernel& out) {
  out.set_stream(key.stream);
  out.set_distribution(key.distribution);
  out.set_dtype(static_cast<v1::DType>(key.dtype));
  out.set_backend(key.backend);
}

std::string WhyThisStream(const ReservationRequest& draw, const State& state) {
  const std::string origin =
      draw.own_state ? "the request's own seed"
                     : absl::StrCat(draw.index ? absl::StrCat("state ", *draw.index)
                                               : std::string("the current state"),
                                    " of the generator for ", draw.generator.ToString());
  return absl::StrCat("the stream ", ToString(state.stream), " comes from ", origin);
}

std::string WhyThisDevice(const v1::Delivery& delivery, const v1::TensorInfo& info) {
  const std::string_view why = delivery.run_on().empty() ? "it is the request's device"  //
                                                         : "run_on names it";
  return absl::StrCat(info.device(),
                      " runs it: ", info.fallback_reason().empty() ? why : info.fallback_reason());
}

}  // namespace

absl::Status CatalogCalls::ListDevices(CallContext& /*call*/, const v1::ListDevicesRequest& request,
                                       v1::ListDevicesResponse& reply) {
  if (request.page_token().empty()) {
    for (const UnusableDevice& device : resources_.devices.Unusable()) {
      v1::UnusableDevice& listed = *reply.add_unusable();
      listed.set_name(device.name);
      listed.set_reason(device.reason);
    }
  }
  return ListPage(request, resources_.devices.All(), reply, [&](const Device* device) {
    const DeviceInfo& info = device->info();
    v1::Device& listed = *reply.add_devices();
    listed.set_name(info.name.ToString());
    listed.set_backend(info.backend);
    listed.set_description(info.description);
    listed.set_memory_bytes(info.memory_bytes);
    if (info.geometry) {
      listed.set_geometry(
          absl::StrCat(info.geometry->multiprocessors, "x", info.geometry->threads));
    }
  });
}

absl::Status CatalogCalls::ListKernels(CallContext& /*call*/, const v1::ListKernelsRequest& request,
                                       v1::ListKernelsResponse& reply) {
  return ListPage(request, resources_.registry.Kernels(), reply,
                  [&](const KernelKey& key) { Describe(key, *reply.add_kernels()); });
}

absl::StatusOr<State> CatalogCalls::StateFor(const Caller& caller, const ReservationRequest& draw) {
  if (draw.own_state) return *draw.own_state;
  State state;
  TENSORAND_RETURN_IF_ERROR(generators_.Peek(
      caller, [&](MeteredTransaction& /*records*/, NamespaceTransaction& space) -> absl::Status {
        TENSORAND_ASSIGN_OR_RETURN(Slot slot, space.Get(draw.generator.ToString(), draw.index));
        state = std::move(slot.state);
        return absl::OkStatus();
      }));
  return state;
}

absl::Status CatalogCalls::Explain(CallContext& call, const v1::DrawRequest& request,
                                   v1::Explanation& reply) {
  v1::DrawRequest filled = request;
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<std::string> choices, ApplyExamples(filled));
  filled.clear_like();
  DrawAdmission admission(resources_, call.caller(), DrawAdmission::Reply::kNone);
  TENSORAND_ASSIGN_OR_RETURN(const ReservationRequest draw, admission.AddDraw(filled));
  if (!draw.own_state) TENSORAND_RETURN_IF_ERROR(call.Enter(request));
  TENSORAND_ASSIGN_OR_RETURN(const State state, StateFor(call.caller(), draw));
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe,
                             resources_.registry.Plan(state, draw.tensor, draw.options));
  TENSORAND_RETURN_IF_ERROR(admission.Admit(0, recipe));
  TENSORAND_ASSIGN_OR_RETURN(const Expansion expansion,
                             admission.Begin(0, recipe, *reply.mutable_info()));

  reply.mutable_info()->clear_recipe();
  Describe({state.stream.name, Name(draw.tensor.distribution), recipe.tensor.dtype,
            expansion.device().info().backend},
           *reply.mutable_kernel());
  if (!draw.own_state) reply.set_generator(draw.generator.ToString());
  reply.mutable_reasons()->Assign(choices.begin(), choices.end());
  reply.add_reasons(WhyThisStream(draw, state));
  reply.add_reasons(WhyThisDevice(filled.delivery(), reply.info()));
  return absl::OkStatus();
}

}  // namespace tensorand::server
