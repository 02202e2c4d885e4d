// The module, and its functions from one message to another.

#include "client/python/native/module.h"

#include <string_view>
#include <utility>

#include "client/local/local.h"
#include "client/python/native/casters.h"
#include "client/python/native/long_call.h"
#include "kernels/base/errors.h"
#include "kernels/builtin.h"
#include "kernels/resident/cuda_ipc.h"
#include "proto/examples.h"
#include "proto/translate.h"

namespace tensorand::python {
namespace {

nb::handle sdk;

// Calls work(stop). Only a tensor's operands can make it long.
template <typename Work>
auto WithOperands(const v1::TensorSpec& tensor, const Work& work) {
  LongCall call;
  if (!tensor.operands().empty()) call.Release();
  return work(call.Token());
}

absl::StatusOr<v1::DrawRequest> WithExamplesApplied(v1::DrawRequest request) {
  TENSORAND_RETURN_IF_ERROR(ApplyExamples(request).status());
  request.clear_like();
  return request;
}

absl::StatusOr<v1::TensorInfo> Measure(v1::DrawRequest request, std::string_view stream) {
  if (!stream.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(const v1::DType dtype, local::DTypeOn(stream, request.tensor()));
    request.mutable_tensor()->set_dtype(dtype);
  }
  return WithOperands(request.tensor(), [&](const StopToken& stop) {
    v1::TensorSpec pinned;
    absl::StatusOr<v1::TensorInfo> info =
        local::Measure(request.tensor(), request.delivery(), &pinned, stop);
    if (info.ok()) *info->mutable_recipe()->mutable_tensor() = std::move(pinned);
    return info;
  });
}

absl::Status CheckMemory(const v1::TensorInfo& measured, const v1::Delivery& delivery,
                         uintptr_t address, std::string_view device) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::span bytes(reinterpret_cast<std::byte*>(address), measured.size_bytes());
  return local::CheckBuffer(measured, delivery, {bytes, device});
}

absl::StatusOr<v1::State> AsStored(const v1::State& message) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, FromProto(message, BuiltinRegistry()));
  v1::State written;
  ToProto(state, written);
  return written;
}

void AddRequests(nb::module_& module) {
  module.def("apply_examples", WithExamplesApplied);
  module.def("measure", Measure);
  module.def("cut_operands", [](const v1::TensorSpec& tensor, const v1::Selection& selection) {
    return WithOperands(
        tensor, [&](const StopToken& stop) { return local::CutOperands(tensor, selection, stop); });
  });
  module.def("check_memory", CheckMemory);
  module.def("rehearse", local::Rehearse);
  module.def("plan", [](const v1::TensorSpec& tensor, const v1::Source& source) {
    return WithOperands(tensor,
                        [&](const StopToken& stop) { return local::Plan(tensor, source, stop); });
  });
}

void AddStates(nb::module_& module) {
  module.def("seeded", local::Seeded);
  module.def("fork", local::Fork);
  module.def("as_stored", AsStored);
  module.def("decode_framework_state", local::DecodeFrameworkState);
  module.def("encode_framework_state", local::EncodeFrameworkState);
}

void AddGpuMapping(nb::module_& module) {
  nb::class_<MappedMemory>(module, "GpuMapping", nb::is_weak_referenceable())
      .def_static("of",
                  [](const v1::ExportHeldResponse& ticket) {
                    LongCall call;
                    call.Release();
                    return MapGpuMemory({ticket.cuda_ipc_handle(), ticket.pci_bus_id()});
                  })
      .def_ro("gpu", &MappedMemory::ordinal)
      .def_prop_ro("address", [](const MappedMemory& self) {
        return reinterpret_cast<uintptr_t>(self.data.get());
      });
}

void Define(nb::module_& module) {
  nb::set_leak_warnings(false);  // The SDK keeps some of these objects until the process ends.
  sdk = nb::module_::import_("tensorand._core._native").release();
  AddRequests(module);
  AddStates(module);
  AddGpuMapping(module);
  AddGenerator(module);
  AddTorchCalls(module);
  AddWordFeed(module);
  AddGpuDropout(module);
}

}  // namespace

nb::handle Sdk() { return sdk; }

}  // namespace tensorand::python

// NOLINTNEXTLINE: nanobind's macro
NB_MODULE(_kernels, module) { tensorand::python::Define(module); }
