#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "kernels/base/crc32c.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/registry.h"
#include "proto/wire.h"
#include "server/admission/budget.h"
#include "server/admission/chunk_pool.h"
#include "server/admission/core_queue.h"
#include "server/admission/limits.h"
#include "server/admission/read_gate.h"
#include "server/generators/state_rules.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand::server {

// Blocks until the client has room for the chunk.
using SendChunk = absl::FunctionRef<absl::Status(const v1::TensorChunk& chunk, bool last)>;

// The memory that a stream of chunks takes, however slow its reader is.
inline constexpr int64_t kStreamBytes = 2 * kChunkBytes;

// What all calls that return tensors share. Thread-safe.
struct DrawResources {
  DrawResources(const Registry& registry, Devices& devices, const DrawLimits& limits,
                const StateRules& rules);

  // Refuses a shape beyond the server's limits.
  absl::Status CheckLimits(const Shape& shape) const;

  // Sends the bytes that `info` describes, from `start_byte` on. `read` fetches them from `device`.
  absl::Status SendChunks(v1::TensorInfo info, int64_t start_byte, Device& device,
                          absl::FunctionRef<absl::Status(int64_t, std::span<std::byte>)> read,
                          SendChunk send);

  const Registry& registry;
  Devices& devices;
  const DrawLimits& limits;
  const StateRules& rules;
  Budget memory;
  Budget threads;   // one for each call
  Budget streams;   // of any kind, because each holds its thread for long
  Budget partners;  // second threads, which a stream can do without
  CoreQueue cores;
  ReadGate reads;
  ChunkPool chunks;
};

absl::Status CheckStartByte(int64_t start_byte, int64_t selected_bytes, DType dtype);

// Lends `bytes` to gRPC without a copy. `owner` is let go once they are sent.
template <typename Message, typename Owner>
void SetData(std::span<const std::byte> bytes, std::shared_ptr<Owner> owner, Message& out) {
  const std::string_view view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  out.set_data(absl::MakeCordFromExternal(view, [owner = std::move(owner)] {}));
  out.set_crc32c(Crc32c(view));
}

}  // namespace tensorand::server
