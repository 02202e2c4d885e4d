#include "proto/requests.h"

#include <utility>

#include "kernels/base/errors.h"
#include "kernels/dispatch/fork.h"
#include "proto/translate.h"

namespace tensorand {

absl::StatusOr<State> ReadOwnSeed(const v1::OwnSeed& own, const Registry& registry) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("own_seed", own));
  TENSORAND_ASSIGN_OR_RETURN(State state, ReadSeed(own, registry));
  if (own.has_label()) {
    TENSORAND_ASSIGN_OR_RETURN(state, Fork(registry, state, own.label()));
  }
  state.position.offset = own.offset();
  return state;
}

absl::StatusOr<ReservationRequest> ReadReservationRequest(const v1::TensorSpec& tensor,
                                                          const v1::Source& source,
                                                          const Registry& registry) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("source", source));
  ReservationRequest wanted;
  TENSORAND_ASSIGN_OR_RETURN(wanted.tensor, FromProto(tensor));
  TENSORAND_ASSIGN_OR_RETURN(wanted.generator, DeviceName::Parse(source.device()));
  if (source.has_index()) wanted.index = source.index();
  if (source.has_own_seed()) {
    TENSORAND_ASSIGN_OR_RETURN(wanted.own_state, ReadOwnSeed(source.own_seed(), registry));
  }
  if (source.has_op_seed()) wanted.options.op_seed = source.op_seed();
  wanted.options.default_dtype = tensor.dtype() == v1::DTYPE_UNSPECIFIED;
  TENSORAND_ASSIGN_OR_RETURN(wanted.options.arithmetic,
                             FromProto(source.arithmetic(), Arithmetic::kHardware));
  return wanted;
}

absl::StatusOr<Region> ReadRegion(const v1::Delivery& delivery, const Shape& shape) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("delivery", delivery));
  TENSORAND_ASSIGN_OR_RETURN(const Selection selection, FromProto(delivery.selection()));
  TENSORAND_ASSIGN_OR_RETURN(const Layout layout, FromProto(delivery.layout()));
  return Region::Resolve(shape, selection, layout);
}

void Describe(const Region& region, DType dtype, v1::TensorInfo& out) {
  out.mutable_shape()->Assign(region.shape().begin(), region.shape().end());
  out.mutable_origin()->Assign(region.origin().begin(), region.origin().end());
  out.set_layout(static_cast<v1::Layout>(region.layout()));
  out.set_dtype(static_cast<v1::DType>(dtype));
  out.set_size_bytes(region.size() * SizeOf(dtype));
}

void Describe(const Recipe& recipe, const Expansion& expansion, v1::TensorInfo& out) {
  ToProto(recipe, *out.mutable_recipe());
  Describe(expansion.region(), recipe.tensor.dtype, out);
  out.set_device(expansion.device().info().name.ToString());
  out.set_fallback_reason(expansion.fallback_reason());
}

}  // namespace tensorand
