#include "client/cpp/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "kernels/backends/cpu/tile_writer.h"
#include "kernels/base/errors.h"

namespace tensorand::client {

absl::StatusOr<std::shared_ptr<std::byte>> Allocate(int64_t bytes) {
  // Faulting in small pages costs more than drawing what goes in them.
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr size_t kCacheLine = 64;
  const auto size = static_cast<size_t>(bytes);
  const size_t alignment = size >= 2 * kHugePage ? kHugePage : kCacheLine;
  void* memory = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  if (memory == nullptr) {
    return FieldError(absl::StatusCode::kResourceExhausted, "shape", "cannot allocate ", bytes,
                      " bytes in this process; select a part, or stream it");
  }
  if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory), std::free);
}

// glibc gives freed memory back to the kernel, and faulting it in again halves a stream's rate.
// Once a large block has been freed it keeps up to twice that size: see mallopt(3). Unlike mallopt,
// this never overrides the program's own settings.
void KeepReadBuffers() {
  static std::once_flag once;
  std::call_once(once, [] {
    void* volatile block = std::malloc(kStreamWindowBytes);
    std::free(block);
  });
}

absl::Status CheckFits(int64_t size_bytes, std::span<const std::byte> out) {
  if (std::ssize(out) == size_bytes) return absl::OkStatus();
  return InvalidField("out", "has ", out.size(), " bytes, but the tensor has ", size_bytes);
}

Sink SinkInto(std::span<std::byte> out) {
  constexpr size_t kMostCached = size_t{16} << 20;
  return {.begin = [out](const TensorInfo& info) { return CheckFits(info.size_bytes, out); },
          .write =
              [next = out.data(),
               cached = out.size() <= kMostCached](std::span<const std::byte> piece) mutable {
                if (cached) {
                  std::ranges::copy(piece, next);
                } else {
                  CopyPastCache(piece, next);
                }
                next += piece.size();
                return absl::OkStatus();
              }};
}

}  // namespace tensorand::client
