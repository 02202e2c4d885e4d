#pragma once

#include <memory>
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
  BlockGenerator(Client client, Options options);
  ~BlockGenerator();

  // The request names no state of its own.
  absl::StatusOr<Recipe> Reserve(const DrawRequest& request);
  absl::StatusOr<TensorInfo> Draw(const DrawRequest& request, const Buffer& out);

 private:
  class Blocks;
  const std::unique_ptr<Blocks> blocks_;
};

}  // namespace tensorand::client
