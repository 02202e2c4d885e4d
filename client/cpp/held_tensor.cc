#include "client/cpp/held_tensor.h"

#include <utility>

#include "client/cpp/call.h"
#include "client/cpp/memory.h"
#include "client/cpp/messages.h"
#include "client/cpp/transfer.h"
#include "kernels/resident/cuda_ipc.h"
#include "kernels/selection/region.h"
#include "proto/translate.h"

namespace tensorand::client {

HeldTensor::HeldTensor(std::shared_ptr<Connection> holder, std::string name_space,
                       const v1::HeldTensor& held)
    : holder_(std::move(holder)),
      name_space_(std::move(name_space)),
      handle_(held.handle()),
      info_(Decode(held.info())),
      device_(held.device()),
      expire_time_(Decode(held.expire_time())) {}

template <typename Request>
Request HeldTensor::Addressed() const {
  Request request;
  request.set_namespace_(name_space_);
  request.set_handle(handle_);
  return request;
}

absl::StatusOr<TensorInfo> HeldTensor::ReadInto(const Box& box, std::span<std::byte> out,
                                                const CallOptions& call) const {
  v1::Selection selection;
  ToProto(box, selection);
  auto request = Addressed<v1::ReadHeldRequest>();
  *request.mutable_box() = selection.box();
  Call sent(*holder_, call);
  const Sink sink = SinkInto(out);
  return Transfer(sent, sink).ReadHeld(std::move(request));
}

absl::StatusOr<Tensor> HeldTensor::Read(const Box& box, const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(const Region region, Region::Resolve(info_.shape, box));
  return Filled(region.size() * SizeOf(info_.dtype),
                [&](std::span<std::byte> out) { return ReadInto(box, out, call); });
}

absl::StatusOr<MappedTensor> HeldTensor::Map(const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(
      const v1::ExportHeldResponse exported,
      Call(*holder_, call).Unary(&Stub::ExportHeld, Addressed<v1::ExportHeldRequest>()));
  TENSORAND_ASSIGN_OR_RETURN(MappedMemory memory,
                             MapGpuMemory({exported.cuda_ipc_handle(), exported.pci_bus_id()}));
  return MappedTensor{std::move(memory.data), absl::StrCat("gpu:", memory.ordinal)};
}

absl::Status HeldTensor::Renew(std::optional<absl::Duration> lease, const CallOptions& call) {
  auto request = Addressed<v1::RenewHeldRequest>();
  if (lease) *request.mutable_lease() = Encode(*lease);
  TENSORAND_ASSIGN_OR_RETURN(const v1::HeldTensor held,
                             Call(*holder_, call).Unary(&Stub::RenewHeld, request));
  expire_time_ = Decode(held.expire_time());
  return absl::OkStatus();
}

absl::Status HeldTensor::Release(const CallOptions& call) const {
  return Call(*holder_, call)
      .Unary(&Stub::ReleaseHeld, Addressed<v1::ReleaseHeldRequest>())
      .status();
}

}  // namespace tensorand::client
