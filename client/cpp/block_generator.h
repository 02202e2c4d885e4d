#pragma once

#include <future>
#include <mutex>
#include <optional>
#include <string>

#include "client/cpp/client.h"

namespace tensorand::client {

// Draws in this process from a server's generator, a block of its positions at a time. The next
// block is fetched ahead, and what is left unused is skipped. Seeding the server's state reaches it
// only after the two blocks that it has. Thread-safe; make another in a child process.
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
  absl::Status TakeBlock(uint64_t least_size);

  const Client client_;
  const Options options_;
  const int process_ = ThisProcessId();
  static int ThisProcessId();
  std::mutex mutex_;
  std::optional<Block> rest_;
  std::future<absl::StatusOr<Block>> ahead_;
};

}  // namespace tensorand::client
