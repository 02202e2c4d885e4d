#include "kernels/backends/cpu/tile_writer.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/tile_writer.cc"
#include "hwy/cache_control.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void StreamLines(const std::byte* from, size_t bytes, std::byte* to) {
  const hn::CappedTag<uint8_t, 64> tag;
#pragma GCC unroll 4
  for (size_t i = 0; i < bytes; i += hn::Lanes(tag)) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(from + i)), tag,
               reinterpret_cast<uint8_t*>(to + i));
  }
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

HWY_EXPORT(StreamLines);

void CopyPastCache(std::span<const std::byte> from, std::byte* to) {
  constexpr size_t kLine = 64;
  const size_t head = std::min(from.size(), -reinterpret_cast<uintptr_t>(to) % kLine);
  const size_t lines = (from.size() - head) / kLine * kLine;
  std::ranges::copy(from.first(head), to);
  HWY_DYNAMIC_DISPATCH(StreamLines)(from.data() + head, lines, to + head);
  std::ranges::copy(from.subspan(head + lines), to + head + lines);
  hwy::FlushStream();
}

TileWriter::TileWriter(std::byte* out, size_t size)
    : out_(out),
      end_(out + size),
      streamed_(size >= kLeastStreamedBytes),
      skipped_(reinterpret_cast<uintptr_t>(out) % kLine),
      staged_(skipped_) {}

TileWriter::~TileWriter() {
  if (!streamed_) return;
  std::memcpy(out_, &staging_[skipped_], staged_ - skipped_);
  hwy::FlushStream();
}

void TileWriter::Commit(size_t bytes) {
  if (!streamed_) {
    out_ += bytes;
    // The next tile's lines arrive while it is being computed.
    constexpr int kIntoSecondLevel = 2;
    const size_t ahead = std::min<size_t>(bytes, end_ - out_);
    for (size_t i = 0; i < ahead; i += kLine) __builtin_prefetch(out_ + i, 0, kIntoSecondLevel);
    return;
  }
  staged_ += bytes;
  const size_t whole = staged_ / kLine * kLine;
  if (whole == 0) return;
  // The first line may be shared with somebody else's bytes.
  const size_t from = skipped_ == 0 ? 0 : kLine;
  if (skipped_ != 0) std::memcpy(out_, &staging_[skipped_], kLine - skipped_);
  HWY_DYNAMIC_DISPATCH(StreamLines)(&staging_[from], whole - from, out_ + (from - skipped_));
  out_ += whole - skipped_;
  skipped_ = 0;
  staged_ -= whole;
  if (staged_ != 0) std::memcpy(staging_.data(), &staging_[whole], kLine);
}

}  // namespace tensorand
#endif
