#include "server/admission/draw_admission.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/errors.h"
#include "kernels/selection/operand_checks.h"
#include "proto/requests.h"
#include "proto/wire.h"
#include "server/generators/draw_plan.h"

namespace tensorand::server {
namespace {

// What a part costs beyond its data, generously: in the reply, and in the server's memory.
constexpr int64_t kInfoBytes = 256;
constexpr int64_t kInfoBytesPerDimension = 20;
constexpr int64_t kInfoBytesPerOperand = 48;
constexpr int64_t kPartBytes = 4096;

absl::Status TooLargeForOneMessage(int64_t bytes, int64_t limit, DrawAdmission::Reply reply) {
  const std::string_view advice = reply == DrawAdmission::Reply::kBatch
                                      ? "split the batch, and draw large tensors on their own"
                                      : "use a streaming call";
  return WithReason("REPLY_TOO_LARGE",
                    InvalidField("shape", "a reply of ", bytes, " bytes is above the limit of ",
                                 limit, " for one message; ", advice));
}

}  // namespace

absl::StatusOr<ReservationRequest> DrawAdmission::AddDraw(const v1::TensorSpec& tensor,
                                                          const v1::Source& source,
                                                          const v1::Delivery& delivery) {
  TENSORAND_ASSIGN_OR_RETURN(ReservationRequest draw,
                             ReadReservationRequest(tensor, source, resources_.registry));
  TENSORAND_RETURN_IF_ERROR(Add(draw.tensor, delivery, draw.generator));
  return draw;
}

absl::Status DrawAdmission::Add(const TensorSpec& tensor, const v1::Delivery& delivery,
                                const DeviceName& usual, int64_t start_byte) {
  if (!parts_.empty()) TENSORAND_RETURN_IF_ERROR(stop_.Check());
  TENSORAND_RETURN_IF_ERROR(resources_.CheckLimits(tensor.shape));
  TENSORAND_ASSIGN_OR_RETURN(Region region, ReadRegion(delivery, tensor.shape));
  const bool named = !delivery.run_on().empty();
  const std::string_view field = named ? "run_on" : "device";
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName name,
                             named ? DeviceName::Parse(delivery.run_on(), field) : usual);
  TENSORAND_ASSIGN_OR_RETURN(Device* const device, resources_.devices.Find(name, field));

  const Target target{*device, resources_.devices.cpu(), !delivery.no_fallback()};
  parts_.push_back({std::move(region), target, start_byte});
  if (tensor.operands.empty()) return absl::OkStatus();
  // A draw that is too large must be refused before this long check.
  TENSORAND_RETURN_IF_ERROR(Weigh(parts_.size() - 1, tensor.dtype));
  return CheckOperands(tensor, parts_.back().region, stop_);
}

absl::Status DrawAdmission::Weigh(size_t position, DType dtype) {
  if (position == 0) data_bytes_ = padded_bytes_ = 0;
  Part& part = parts_[position];
  TENSORAND_ASSIGN_OR_RETURN(const int64_t selected, SelectedBytes(part.region, dtype));
  TENSORAND_RETURN_IF_ERROR(CheckStartByte(part.start_byte, selected, dtype));
  part.bytes = selected - part.start_byte;
  if (part.bytes > resources_.limits.max_call_bytes - data_bytes_) {
    return InvalidField("shape", absl::int128{part.bytes} + data_bytes_,
                        " bytes are above the limit of ", resources_.limits.max_call_bytes,
                        " for one call (--max-call-bytes); select a part");
  }
  data_bytes_ += part.bytes;
  if (!in_one_message()) return absl::OkStatus();
  if (data_bytes_ > kLargestReply) return TooLargeForOneMessage(data_bytes_, kLargestReply, reply_);
  constexpr int64_t kAlignment = 16;
  part.place = padded_bytes_;
  padded_bytes_ += (part.bytes + kAlignment - 1) & -kAlignment;
  return absl::OkStatus();
}

absl::Status DrawAdmission::TakeResources() {
  // The copies of a selection's numbers were charged with the request.
  int64_t bytes = kPartBytes * std::ssize(parts_);
  if (!in_one_message()) {
    TENSORAND_ASSIGN_OR_RETURN(stream_charge_, resources_.streams.Take(1, caller_.party));
    bytes += kStreamBytes;
  }
  TENSORAND_ASSIGN_OR_RETURN(parts_charge_, resources_.memory.Take(bytes, caller_.party));
  return absl::OkStatus();
}

absl::Status DrawAdmission::TakeMemory() {
  memory_ = std::make_shared<Memory>();
  scratch_charge_.reset();
  if (const int64_t extra = static_cast<int64_t>(scratch_bytes_) + engine_bytes_; extra > 0) {
    TENSORAND_ASSIGN_OR_RETURN(scratch_charge_, resources_.memory.Take(extra, caller_.party));
  }
  if (!in_one_message()) return absl::OkStatus();
  TENSORAND_ASSIGN_OR_RETURN(memory_->charge, resources_.memory.Take(padded_bytes_, caller_.party));
  // Over-aligned blocks leave gaps that stored request ids then pin, and the heap grows on each
  // call.
  memory_->bytes = {new std::byte[padded_bytes_], std::default_delete<std::byte[]>()};
  return absl::OkStatus();
}

absl::Status DrawAdmission::Admit(size_t position, const Recipe& recipe) {
  if (position == 0) {
    reply_bytes_ = engine_bytes_ = 0;
    words_ = scratch_bytes_ = 0;
  }
  TENSORAND_RETURN_IF_ERROR(Weigh(position, recipe.tensor.dtype));
  const Part& part = parts_[position];
  TENSORAND_RETURN_IF_ERROR(CheckLayout(recipe, part.region));
  TENSORAND_ASSIGN_OR_RETURN(const Dispatch dispatch,
                             ChooseKernel(resources_.registry, recipe, part.target));
  reply_bytes_ += part.bytes + kInfoBytes +
                  kInfoBytesPerDimension * std::ssize(recipe.tensor.shape) *
                      (1 + std::ssize(recipe.tensor.operands)) +
                  kInfoBytesPerOperand * std::ssize(recipe.tensor.operands) +
                  std::ssize(recipe.start.position.engine) + std::ssize(dispatch.fallback_reason);
  if (in_one_message() && reply_bytes_ > largest_reply_) {
    return TooLargeForOneMessage(reply_bytes_, largest_reply_, reply_);
  }

  TENSORAND_ASSIGN_OR_RETURN(const tensorand::Stream* stream,
                             resources_.registry.FindStream(recipe.start.stream));
  const Cost cost = stream->CostOf(recipe);
  // Out of order, a sequential stream may start again for each of a chunk's three sets of runs.
  const bool restarts = !in_one_message() && !part.region.ascending();
  words_ += cost.WordsToExpand(part.region, restarts ? 1 + part.bytes / kChunkBytes * 3 : 1);
  const absl::uint128 most = std::numeric_limits<uint64_t>::max();
  TENSORAND_RETURN_IF_ERROR(
      CheckSequentialWords(absl::Uint128Low64(std::min(words_, most)), resources_.rules));

  // Parts are expanded one after another, so the largest need is enough. An engine is in its
  // recipe, in the reply, and in the reply's bytes.
  scratch_bytes_ = std::max(scratch_bytes_, std::min<uint64_t>(cost.scratch_bytes, kMaxElements));
  engine_bytes_ += 3 * std::ssize(recipe.start.position.engine);
  return position + 1 < parts_.size() ? absl::OkStatus() : TakeMemory();
}

bool DrawAdmission::is_heavy() const { return words_ > kLightWords || parts_.size() > kLightDraws; }

absl::StatusOr<Expansion> DrawAdmission::Begin(size_t position, const Recipe& recipe,
                                               v1::TensorInfo& info) {
  if (position == 0) stop_ = TakingTurns(caller_);
  Part& part = parts_[position];
  absl::StatusOr<Expansion> expansion =
      Expansion::Create(resources_.registry, recipe, std::move(part.region), part.target, stop_);
  if (expansion.ok()) Describe(recipe, *expansion, info);
  return expansion;
}

absl::Status DrawAdmission::Fill(size_t position, const Recipe& recipe, v1::Tensor& out) {
  if (is_heavy()) TENSORAND_RETURN_IF_ERROR(caller_.TakeCore());
  if (position > 0) TENSORAND_RETURN_IF_ERROR(stop_.Check());
  const Part& part = parts_[position];
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion, Begin(position, recipe, *out.mutable_info()));
  const std::span<std::byte> bytes(memory_->bytes.get() + part.place, part.bytes);
  TENSORAND_RETURN_IF_ERROR(expansion.Read(part.start_byte, bytes, stop_));
  SetData(bytes, memory_, out);
  return absl::OkStatus();
}

absl::Status DrawAdmission::Stream(const Recipe& recipe, SendChunk send) {
  v1::TensorInfo info;
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion, Begin(0, recipe, info));
  caller_.LeaveCore();
  const auto read = [&](int64_t offset, std::span<std::byte> out) -> absl::Status {
    if (is_heavy()) TENSORAND_RETURN_IF_ERROR(caller_.TakeCore());
    const absl::Cleanup leave = [&] { caller_.LeaveCore(); };
    return expansion.Read(offset, out, TakingTurns(caller_));
  };
  return resources_.SendChunks(std::move(info), parts_.front().start_byte, expansion.device(), read,
                               send);
}

}  // namespace tensorand::server
