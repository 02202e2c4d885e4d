#include "client/cpp/block_generator.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "client/cpp/call.h"
#include "client/cpp/local.h"
#include "client/cpp/messages.h"
#include "client/local/local.h"
#include "kernels/base/errors.h"

namespace tensorand::client {

int BlockGenerator::ThisProcessId() { return getpid(); }

absl::StatusOr<BlockGenerator::StampedBlock> BlockGenerator::Fetch(uint64_t size) const {
  v1::ReserveBlockRequest request;
  request.set_size(size);
  request.set_device(options_.device);
  if (options_.index) request.set_index(*options_.index);
  Call call(*client_.connection_, {});
  call.Address(client_.name_space(), request);
  TENSORAND_ASSIGN_OR_RETURN(const v1::Block block, call.Unary(&Stub::ReserveBlock, request));
  return StampedBlock{State(block.start()), block.end_offset(), block.stamp()};
}

absl::Status BlockGenerator::TakeBlock(uint64_t least_size) {
  const bool is_ready = ahead_.valid() && least_size <= options_.size;
  TENSORAND_ASSIGN_OR_RETURN(rest_, is_ready ? absl::StatusOr(std::exchange(ahead_, {}).get())
                                             : Fetch(std::max(least_size, options_.size)));
  if (ahead_.valid()) return absl::OkStatus();
  ahead_ = std::async(std::launch::async,
                      [this, ended = client_.connection_->changes().BeginFetch()]() mutable {
                        absl::StatusOr<StampedBlock> block = Fetch(options_.size);
                        ended.set_value();
                        return block;
                      });
  return absl::OkStatus();
}

// Only the server knows whether the client's change was to this generator's state.
absl::Status BlockGenerator::DropOutdatedBlocks() {
  if (!rest_ && !ahead_.valid()) return absl::OkStatus();
  v1::GetStateRequest request;
  request.set_namespace_(client_.name_space());
  request.set_device(options_.device);
  if (options_.index) request.set_index(*options_.index);
  TENSORAND_ASSIGN_OR_RETURN(const v1::GetStateResponse now,
                             Call(*client_.connection_, {}).Unary(&Stub::GetState, request));
  const auto is_outdated = [&](const StampedBlock& block) {
    return std::ranges::find(now.stamps(), block.stamp) == now.stamps().end();
  };
  if (rest_ && is_outdated(*rest_)) rest_.reset();
  if (ahead_.valid() && (!ahead_.get().ok() || is_outdated(*ahead_.get()))) ahead_ = {};
  return absl::OkStatus();
}

absl::StatusOr<Recipe> BlockGenerator::Reserve(const DrawRequest& request) {
  if (request.index || request.own_seed)
    return InvalidField(request.index ? "index" : "seed", "a BlockGenerator has only one state");
  if (process_ != getpid()) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "generator",
                      "its blocks belong to the process that made it");
  }
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  const std::scoped_lock lock(mutex_);
  if (const uint64_t changes = client_.connection_->changes().count(); changes != changes_seen_) {
    TENSORAND_RETURN_IF_ERROR(DropOutdatedBlocks());
    changes_seen_ = changes;
  }
  for (uint64_t needed = 0;;) {
    if (!rest_) TENSORAND_RETURN_IF_ERROR(TakeBlock(needed));
    StampedBlock& block = rest_.value();  // NOLINT(bugprone-unchecked-optional-access)
    v1::State moved = block.start.message();
    TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe,
                               local::Reserve(moved, draw.tensor(), draw.source()));
    if (moved.offset() <= block.end_offset) {
      block.start = State(std::move(moved));
      return Recipe(std::move(recipe));
    }
    needed = moved.offset() - block.start.offset();
    rest_.reset();
  }
}

absl::StatusOr<TensorInfo> BlockGenerator::Draw(const DrawRequest& request, const Buffer& out) {
  if (!request.like.empty()) return InvalidField("like", "cannot be given to a BlockGenerator");
  TENSORAND_RETURN_IF_ERROR(local::CheckNotCapturing({out.bytes, out.device, out.cuda_stream}));
  DrawRequest placed = request;
  if (placed.delivery.run_on.empty()) placed.delivery.run_on = out.device;
  TENSORAND_ASSIGN_OR_RETURN(const Recipe reserved, Reserve(placed));
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe, WithOperands(reserved, request.operands));
  return ExpandLocally(recipe, placed.delivery, out);
}

}  // namespace tensorand::client
