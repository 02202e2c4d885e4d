// Host memory for tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "client/cpp/values.h"

namespace tensorand::client {

// How far gRPC may read ahead of a stream's consumer.
constexpr int kStreamWindowBytes = 16 << 20;

absl::StatusOr<std::shared_ptr<std::byte>> Allocate(int64_t bytes);

// Has malloc keep the buffers that gRPC reads a stream into, for the next chunks.
void KeepReadBuffers();

// Refuses a tensor that is not exactly as large as `out`.
absl::Status CheckFits(int64_t size_bytes, std::span<const std::byte> out);

// Writes a tensor to `out`, if it fits.
Sink SinkInto(std::span<std::byte> out);

// Allocates `bytes`, before anything is reserved, and has `fill` write a tensor to them.
template <typename Fill>
absl::StatusOr<Tensor> Filled(int64_t bytes, const Fill& fill) {
  absl::StatusOr<std::shared_ptr<std::byte>> memory = Allocate(bytes);
  if (!memory.ok()) return memory.status();
  absl::StatusOr<TensorInfo> info = fill(std::span(memory->get(), bytes));
  if (!info.ok()) return info.status();
  return Tensor(*std::move(info), *std::move(memory));
}

}  // namespace tensorand::client
