#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace tensorand {

// For a piece of an output that is too large to stay in the cache.
void CopyPastCache(std::span<const std::byte> from, std::byte* to);

// Writes a buffer from start to end, a tile at a time. An output too large to stay in a core's
// cache goes straight to memory, which spares reading every line before it is overwritten: that
// read would halve the rate.
class TileWriter {
 public:
  static constexpr size_t kMaxTileBytes = 8192;
  static constexpr size_t kLeastStreamedBytes = size_t{1} << 20;

  // The tiles must add up to `size`. They are all in `out` once the writer is destroyed.
  TileWriter(std::byte* out, size_t size);
  TileWriter(const TileWriter&) = delete;
  TileWriter& operator=(const TileWriter&) = delete;
  ~TileWriter();

  // Where to put the next tile. It is aligned like the tile's place in `out`.
  std::byte* tile() { return streamed_ ? &staging_[staged_] : out_; }

  // Takes the `bytes` that have been put at tile().
  void Commit(size_t bytes);

  bool streamed() const { return streamed_; }

  // Once BytesBeforeDirect() more have been committed, the caller may itself write at direct(), in
  // whole cache lines if streamed(), and then skip what it wrote.
  size_t BytesBeforeDirect() const { return streamed_ ? (kLine - staged_) % kLine : 0; }
  std::byte* direct() const { return out_; }
  void SkipDirect(size_t bytes) { out_ += bytes; }

 private:
  static constexpr size_t kLine = 64;

  // When streamed, staging_[i] is for the address out_ - skipped_ + i, which begins a cache line.
  alignas(kLine) std::array<std::byte, kMaxTileBytes + 2 * kLine> staging_;
  std::byte* out_;
  std::byte* end_;
  bool streamed_;
  size_t skipped_;
  size_t staged_;
};

}  // namespace tensorand
