#include "kernels/backends/cpu/group_kernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "kernels/backends/cpu/run_starts.h"
#include "kernels/backends/cpu/tile_writer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/group_kernel.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// For each start, writes `slots` numbers that count up from start >> shift. Writes up to seven
// numbers too many.
void ListGroups(std::span<const uint64_t> starts, int shift, size_t slots, uint64_t* out) {
  const hn::CappedTag<uint64_t, 8> tag;
  for (const uint64_t start : starts) {
    if (slots == 1) {
      *out = start >> shift;
    } else {
      auto numbers = hn::Iota(tag, start >> shift);
      for (size_t i = 0; i < slots; i += hn::Lanes(tag)) {
        hn::StoreU(numbers, tag, out + i);
        numbers = hn::Add(numbers, hn::Set(tag, hn::Lanes(tag)));
      }
    }
    out += slots;
  }
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {
namespace {

HWY_EXPORT(ListGroups);

using Numbers = std::array<uint64_t, GroupKernel::kTileGroups + 8>;
using Scalars = std::array<std::byte, GroupKernel::kTileGroups * GroupKernel::kMaxGroupBytes>;
static_assert(sizeof(Scalars) <= TileWriter::kMaxTileBytes);

// Calls visit(bytes), with a compile-time constant for the sizes that one move can copy.
template <size_t kBytes = 16, typename Visitor>
void VisitSize(size_t bytes, const Visitor& visit) {
  if constexpr (kBytes == 0) {
    visit(bytes);
  } else if (bytes == kBytes) {
    visit(std::integral_constant<size_t, kBytes>());
  } else {
    VisitSize<kBytes / 2>(bytes, visit);
  }
}

}  // namespace

absl::Status GroupKernel::Fill(const Runs& runs, std::byte* out, const FillContext& /*context*/) {
  const Runs scalars = runs.InScalars(format_.parts);
  TileWriter writer(out, scalars.count * scalars.length * format_.scalar_size);
  if (scalars.count > 1 && scalars.length < kTileGroups / 2 * format_.group_size) {
    FillShortRuns(scalars, writer);
    return absl::OkStatus();
  }
  for (uint64_t run = 0; run < scalars.count; ++run) {
    FillLongRun(scalars.Start(run), scalars.length, writer);
  }
  return absl::OkStatus();
}

void GroupKernel::FillLongRun(uint64_t start, uint64_t length, TileWriter& writer) const {
  const uint64_t end = start + length;
  const int shift = std::countr_zero(format_.group_size);
  const uint64_t within_group = format_.group_size - 1;

  // The bulk must begin both a group and a place where the writer lets us write.
  const uint64_t to_direct = writer.BytesBeforeDirect() / format_.scalar_size;
  const uint64_t lead = writer.streamed() ? to_direct : (0 - start) & within_group;
  if (lead < length && ((start + lead) & within_group) == 0) {
    if (lead > 0) start += FillTile(start, lead, writer);
    for (uint64_t written = 1; written > 0; start += written) {
      const uint64_t first = start >> shift;
      const uint64_t count = std::min((end - start) >> shift, (first | 0xFFFFFFFFU) - first + 1);
      written = WriteBulk(first, count, writer.direct(), writer.streamed()) << shift;
      writer.SkipDirect(written * format_.scalar_size);
    }
  }
  while (start < end) start += FillTile(start, end - start, writer);
}

// Returns how many of the scalars there was room for.
uint64_t GroupKernel::FillTile(uint64_t start, uint64_t length, TileWriter& writer) const {
  const auto [group_size, scalar_size, parts] = format_;
  const int shift = std::countr_zero(group_size);
  const uint64_t skipped = start & (group_size - 1);
  const uint64_t taken = std::min(length, (kTileGroups << shift) - skipped);
  const uint64_t groups = (skipped + taken + group_size - 1) >> shift;
  alignas(64) Numbers numbers;
  HWY_DYNAMIC_DISPATCH(ListGroups)({&start, 1}, shift, kTileGroups, numbers.data());
  if (taken == groups << shift) {
    Compute(numbers.data(), groups, writer.tile());
  } else {
    alignas(64) Scalars computed;
    Compute(numbers.data(), groups, computed.data());
    std::memcpy(writer.tile(), &computed[skipped * scalar_size], taken * scalar_size);
  }
  writer.Commit(taken * scalar_size);
  return taken;
}

// Many runs share a tile. Each has the same number of slots in it, one for each of its groups.
void GroupKernel::FillShortRuns(const Runs& runs, TileWriter& writer) const {
  const uint64_t scalar_size = format_.scalar_size;
  const uint64_t within_group = format_.group_size - 1;
  const int shift = std::countr_zero(format_.group_size);
  const uint64_t run_bytes = runs.length * scalar_size;

  // No run is further into its first group than this.
  uint64_t furthest = 0;
  RunStarts all_starts(runs);
  std::array<uint64_t, kTileGroups> batch;
  alignas(64) Numbers numbers{};
  for (uint64_t left = runs.count; left > 0;) {
    std::span starts(batch.data(), std::min<uint64_t>(left, batch.size()));
    all_starts.Take(starts);
    left -= starts.size();
    for (const uint64_t start : starts) furthest |= start & within_group;
    const uint64_t slots = (furthest + runs.length + within_group) >> shift;
    const size_t tile_runs = kTileGroups / slots;

    while (!starts.empty()) {
      const std::span tile = starts.first(std::min(tile_runs, starts.size()));
      starts = starts.subspan(tile.size());
      HWY_DYNAMIC_DISPATCH(ListGroups)(tile, shift, slots, numbers.data());
      if (slots << shift == runs.length) {
        Compute(numbers.data(), tile.size() * slots, writer.tile());
      } else {
        alignas(64) Scalars computed;
        Compute(numbers.data(), tile.size() * slots, computed.data());
        VisitSize(run_bytes, [=, from = computed.data(), to = writer.tile()](auto bytes) {
          for (size_t i = 0; i < tile.size(); ++i) {
            const uint64_t first = ((i * slots) << shift) + (tile[i] & within_group);
            std::memcpy(to + i * bytes, from + first * scalar_size, bytes);
          }
        });
      }
      writer.Commit(tile.size() * run_bytes);
    }
  }
}

}  // namespace tensorand
#endif
