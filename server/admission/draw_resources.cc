#include "server/admission/draw_resources.h"

#include <algorithm>
#include <array>

#include "kernels/base/errors.h"
#include "server/admission/relay.h"

namespace tensorand::server {

DrawResources::DrawResources(const Registry& registry, Devices& devices, const DrawLimits& limits,
                             const StateRules& rules)
    : registry(registry),
      devices(devices),
      limits(limits),
      rules(rules),
      memory({.total = limits.memory_budget,
              .kept = limits.memory_budget / 8,
              .small = int64_t{128} << 10,
              .unit = "bytes of memory (--memory-budget)"}),
      threads({.total = int64_t{limits.max_streams} + limits.max_small_calls,
               .kept = limits.max_small_calls / 4,
               .unit = "calls at once (--max-small-calls and --max-streams)"}),
      streams({.total = limits.max_streams,
               .kept = limits.max_streams / 8,
               .unit = "open streams (--max-streams)"}),
      partners({.total = devices.pool().parallelism() / 2}),
      cores(devices.pool().parallelism()),
      reads(limits.memory_budget / 4 / limits.max_request_bytes) {}

absl::Status DrawResources::CheckLimits(const Shape& shape) const {
  if (std::ssize(shape) > limits.max_rank) {
    return InvalidField("shape", "rank ", shape.size(), " is above the limit of ", limits.max_rank);
  }
  TENSORAND_RETURN_IF_ERROR(ValidateShape(shape));
  if (ElementCount(shape) <= limits.max_elements) return absl::OkStatus();
  return InvalidField("shape", ToString(shape), " is above the limit of ", limits.max_elements,
                      " elements (--max-elements)");
}

absl::Status DrawResources::SendChunks(
    v1::TensorInfo info, int64_t start_byte, Device& device,
    absl::FunctionRef<absl::Status(int64_t, std::span<std::byte>)> read, SendChunk send) {
  const int64_t end = info.size_bytes();
  const int64_t count = 1 + std::max<int64_t>(end - start_byte - 1, 0) / kChunkBytes;
  std::array<v1::TensorChunk, 2> made;
  *made[0].mutable_info() = std::move(info);
  const auto make = [&](int64_t i) -> absl::Status {
    const int64_t start = start_byte + i * kChunkBytes;
    TENSORAND_ASSIGN_OR_RETURN(std::shared_ptr<std::byte> buffer, chunks.Take(device));
    const std::span<std::byte> bytes(buffer.get(), std::min(kChunkBytes, end - start));
    TENSORAND_RETURN_IF_ERROR(read(start, bytes));
    made[i % 2].set_start_byte(start);
    SetData(bytes, std::move(buffer), made[i % 2]);
    return absl::OkStatus();
  };
  const auto send_made = [&](int64_t i) {
    return send(std::exchange(made[i % 2], {}), /*last=*/i + 1 == count);
  };
  const Budget::Charge partner = count > 1 ? partners.Take(1).value_or(nullptr) : nullptr;
  return Relay(count, partner != nullptr, make, send_made);
}

absl::Status CheckStartByte(int64_t start_byte, int64_t selected_bytes, DType dtype) {
  if (start_byte >= 0 && start_byte <= selected_bytes && start_byte % SizeOf(dtype) == 0) {
    return absl::OkStatus();
  }
  return InvalidField("start_byte", start_byte, " is not between two elements of the ",
                      selected_bytes, " selected bytes");
}

}  // namespace tensorand::server
