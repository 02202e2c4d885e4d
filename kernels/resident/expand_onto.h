#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "kernels/dispatch/expansion.h"

namespace tensorand {

// Fills `out`, which is memory of `home` (the CPU or a GPU), with the bytes from `offset` on. If
// the expansion runs elsewhere, they are copied over. On a GPU they are ordered on `context.queue`.
absl::Status ExpandOnto(const Device& home, Expansion& expansion, int64_t offset,
                        std::span<std::byte> out, const FillContext& context);

}  // namespace tensorand
