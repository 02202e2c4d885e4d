#include "kernels/generator/fill.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "kernels/builtin.h"
#include "kernels/generator/strides.h"
#include "kernels/generator/this_process.h"
#include "kernels/resident/expand_onto.h"

namespace tensorand {
namespace {

// The part of the memory that the tensor reaches over.
absl::StatusOr<std::span<std::byte>> BytesUsed(const Shape& shape, DType dtype,
                                               const Destination& out) {
  int64_t span = ElementCount(shape);
  if (out.strides) {
    TENSORAND_ASSIGN_OR_RETURN(span, CheckedSpan(shape, *out.strides));
  }
  const absl::int128 needed = absl::int128{span} * SizeOf(dtype);
  if (out.strides ? needed > out.bytes.size() : needed != out.bytes.size()) {
    return InvalidField("out", "has ", out.bytes.size(), " bytes, but ", Name(dtype),
                        ToString(shape), " takes ", needed);
  }
  if (reinterpret_cast<uintptr_t>(out.bytes.data()) % (SizeOf(dtype) / PartsOf(dtype)) != 0) {
    return InvalidField("out", "is not aligned for ", Name(dtype));
  }
  return out.bytes.first(static_cast<size_t>(needed));
}

}  // namespace

absl::StatusOr<Fill> Fill::Create(const Recipe& recipe, const Selection& selection,
                                  const Destination& out, const StopToken& stop) {
  const DefaultFloatEnvironment arithmetic;
  const TensorSpec& tensor = recipe.tensor;
  absl::StatusOr<Region> region =
      Region::Resolve(tensor.shape, selection, out.strides ? Layout::kRowMajor : out.layout);
  TENSORAND_RETURN_IF_ERROR(region.status());
  Fill fill;
  TENSORAND_ASSIGN_OR_RETURN(fill.bytes_, BytesUsed(region->shape(), tensor.dtype, out));

  const auto layout = out.strides ? LayoutOf(region->shape(), *out.strides) : Layout::kRowMajor;
  if (layout && layout != Layout::kRowMajor && recipe.start.stream == StreamId{}) {
    TENSORAND_ASSIGN_OR_RETURN(*region, Region::Resolve(tensor.shape, selection, *layout));
  } else if (out.strides && layout != Layout::kRowMajor) {
    const Runs places = PlacesOf(region->shape(), *out.strides);
    fill.places_ = std::make_unique<Runs>(places.InScalars(SizeOf(tensor.dtype)));
  }

  Device& cpu = ThisProcess().cpu();
  Device& home = out.device != nullptr ? *out.device : cpu;
  const Target target{out.run_on != nullptr ? *out.run_on : home, cpu, out.allow_fallback};
  absl::StatusOr<Expansion> expansion =
      Expansion::Create(BuiltinRegistry(), recipe, *std::move(region), target, stop);
  TENSORAND_RETURN_IF_ERROR(expansion.status());
  fill.expansion_ = std::make_unique<Expansion>(*std::move(expansion));
  fill.home_ = &home;
  fill.queue_ = out.queue;
  return fill;
}

std::byte* Fill::plain_memory() const {
  const Device* cpu = &ThisProcess().cpu();
  return home_ == cpu && &expansion_->device() == cpu && !places_ ? bytes_.data() : nullptr;
}

absl::Status Fill::Run(const StopToken& stop) {
  if (written_) return absl::OkStatus();
  const DefaultFloatEnvironment arithmetic;
  const auto write = [&](std::span<std::byte> dense) {
    return ExpandOnto(*home_, *expansion_, 0, dense, {stop, queue_});
  };
  if (!places_) return write(bytes_);
  if (home_->memory() == nullptr) return ScatterOnHost(*places_, stop);
  if (home_->IsCapturing(queue_)) return CannotCapture("a tensor with these strides");
  return home_->memory()->Scatter(write, *places_, bytes_.data(), queue_);
}

absl::Status Fill::ScatterOnHost(const Runs& places, const StopToken& stop) {
  constexpr uint64_t kPieceBytes = uint64_t{4} << 20;
  const uint64_t total = places.count * places.length;
  TENSORAND_ASSIGN_OR_RETURN(const HostBuffer piece,
                             expansion_->device().AllocateHost(std::min(total, kPieceBytes)));
  for (uint64_t first = 0; first < total; first += kPieceBytes) {
    const uint64_t end = std::min(total, first + kPieceBytes);
    TENSORAND_RETURN_IF_ERROR(stop.Check());
    TENSORAND_RETURN_IF_ERROR(
        expansion_->Read(static_cast<int64_t>(first), {piece.get(), end - first}, stop));
    for (uint64_t at = first, run = first / places.length; at < end; ++run) {
      const uint64_t within = at - run * places.length;
      const uint64_t size = std::min(places.length - within, end - at);
      std::memcpy(&bytes_[places.Start(run) + within], piece.get() + (at - first), size);
      at += size;
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorand
