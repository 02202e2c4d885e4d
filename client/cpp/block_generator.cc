#include "client/cpp/block_generator.h"

#include <unistd.h>

#include <algorithm>

#include "client/cpp/local.h"
#include "client/cpp/messages.h"
#include "client/local/local.h"
#include "kernels/base/errors.h"

namespace tensorand::client {

int BlockGenerator::ThisProcessId() { return getpid(); }

absl::Status BlockGenerator::TakeBlock(uint64_t least_size) {
  const auto fetch = [this](uint64_t size) {
    return client_.ReserveBlock(size, options_.device, options_.index);
  };
  const bool is_ready = ahead_.valid() && least_size <= options_.size;
  TENSORAND_ASSIGN_OR_RETURN(rest_,
                             is_ready ? ahead_.get() : fetch(std::max(least_size, options_.size)));
  if (!ahead_.valid()) ahead_ = std::async(std::launch::async, fetch, options_.size);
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
  for (uint64_t needed = 0;;) {
    if (!rest_) TENSORAND_RETURN_IF_ERROR(TakeBlock(needed));
    const Block block = rest_.value();  // NOLINT(bugprone-unchecked-optional-access)
    v1::State moved = block.start.message();
    TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe,
                               local::Reserve(moved, draw.tensor(), draw.source()));
    if (moved.offset() <= block.end_offset) {
      rest_ = {State(std::move(moved)), block.end_offset};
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
