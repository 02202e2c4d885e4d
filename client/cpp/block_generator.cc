#include "client/cpp/block_generator.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <utility>

#include "client/cpp/call.h"
#include "client/cpp/generator_draws.h"
#include "kernels/base/errors.h"

namespace tensorand::client {

class BlockGenerator::Blocks {
 public:
  Blocks(Client client, Options options)
      : client_(std::move(client)), options_(std::move(options)) {}

  // A step that would pass the end of its block is taken again, in a block that has room for it.
  template <typename Step>
  std::invoke_result_t<Step, Generator&> Take(const Step& step) {
    if (process_ != getpid()) {
      return FieldError(absl::StatusCode::kFailedPrecondition, "generator",
                        "its blocks belong to the process that made it");
    }
    const std::scoped_lock lock(mutex_);
    if (const uint64_t changes = client_.connection_->changes().count(); changes != changes_seen_) {
      TENSORAND_RETURN_IF_ERROR(DropOutdatedBlocks());
      changes_seen_ = changes;
    }
    for (uint64_t needed = 0;;) {
      if (!rest_) TENSORAND_RETURN_IF_ERROR(TakeBlock(needed));
      StampedBlock& block = rest_.value();  // NOLINT(bugprone-unchecked-optional-access)
      Generator moved = block.generator;
      TENSORAND_ASSIGN_OR_RETURN(auto taken, step(moved));
      const uint64_t end = moved.state().position.offset;
      if (end <= block.end_offset) {
        block.generator = std::move(moved);
        return taken;
      }
      needed = end - block.generator.state().position.offset;
      rest_.reset();
    }
  }

 private:
  struct StampedBlock {
    Generator generator;
    uint64_t end_offset;
    std::string stamp;  // of the state that it came from
  };

  absl::StatusOr<StampedBlock> Fetch(uint64_t size) const;
  absl::Status TakeBlock(uint64_t least_size);
  absl::Status DropOutdatedBlocks();

  const Client client_;
  const Options options_;
  const pid_t process_ = getpid();
  std::mutex mutex_;
  uint64_t changes_seen_ = 0;  // of the client's
  std::optional<StampedBlock> rest_;
  std::shared_future<absl::StatusOr<StampedBlock>> ahead_;
};

absl::StatusOr<BlockGenerator::Blocks::StampedBlock> BlockGenerator::Blocks::Fetch(
    uint64_t size) const {
  v1::ReserveBlockRequest request;
  request.set_size(size);
  request.set_device(options_.device);
  if (options_.index) request.set_index(*options_.index);
  Call call(*client_.connection_, {});
  call.Address(client_.name_space(), request);
  TENSORAND_ASSIGN_OR_RETURN(const v1::Block block, call.Unary(&Stub::ReserveBlock, request));
  TENSORAND_ASSIGN_OR_RETURN(Generator generator, local::GeneratorAt(block.start()));
  return StampedBlock{std::move(generator), block.end_offset(), block.stamp()};
}

absl::Status BlockGenerator::Blocks::TakeBlock(uint64_t least_size) {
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
absl::Status BlockGenerator::Blocks::DropOutdatedBlocks() {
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

BlockGenerator::BlockGenerator(Client client, Options options)
    : blocks_(std::make_unique<Blocks>(std::move(client), std::move(options))) {}

BlockGenerator::~BlockGenerator() = default;

absl::StatusOr<Recipe> BlockGenerator::Reserve(const DrawRequest& request) {
  return ReserveFrom(*blocks_, request);
}

absl::StatusOr<TensorInfo> BlockGenerator::Draw(const DrawRequest& request, const Buffer& out) {
  return DrawFrom(*blocks_, request, out);
}

}  // namespace tensorand::client
