#pragma once

#include <future>
#include <mutex>
#include <optional>
#include <string>

#include "client/cpp/client.h"

namespace tensorand::client {

// Draws in this process from a server's generator, a block of its positions at a time. The next
// block is fetched ahead, and what is left unused is skipped. It follows at once when its client,
// or a copy of that, seeds, sets or switches the state. Thread-safe; make another in a child
// process.
class BlockGenerator {
 public:
  struct Options {
    std::string device;            // whose generator; the CPU if empty
    std::optional<int64_t> index;  // the current state if absent
    uint64_t size = 65536;         // of a block, in offsets
  };

  explicit BlockGenerator(Client client) : BlockGenerator(std::move(client), Options{}) {}
  BlockGenerator(Client client, Options options)
      : client_(std::move(client)), options_(std::move(options)) {}

  // The request names no state of its own.
  absl::StatusOr<Recipe> Reserve(const DrawRequest& request);
  absl::StatusOr<TensorInfo> Draw(const DrawRequest& request, const Buffer& out);

 private:
  struct StampedBlock {
    State start;
    uint64_t end_offset;
    std::string stamp;  // of the state that it came from
  };

  absl::StatusOr<StampedBlock> Fetch(uint64_t size) const;
  absl::Status TakeBlock(uint64_t least_size);
  absl::Status DropOutdatedBlocks();

  const Client client_;
  const Options options_;
  const int process_ = ThisProcessId();
  static int ThisProcessId();
  std::mutex mutex_;
  uint64_t changes_seen_ = 0;  // of the client's
  std::optional<StampedBlock> rest_;
  std::shared_future<absl::StatusOr<StampedBlock>> ahead_;
};

}  // namespace tensorand::client
