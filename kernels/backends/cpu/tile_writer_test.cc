#include "kernels/backends/cpu/tile_writer.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

TEST(TileWriter, WritesExactlyItsBytesAtAnyAlignment) {
  constexpr size_t kMargin = 128;
  std::mt19937 engine(1);
  Bytes source(TileWriter::kLeastStreamedBytes + 77);
  for (std::byte& byte : source) byte = static_cast<std::byte>(engine() | 1);

  ForEachCpuTarget([&] {
    for (const size_t size : {size_t{1000}, TileWriter::kLeastStreamedBytes, source.size()}) {
      for (const size_t offset : {0, 1, 16, 32, 48, 63}) {
        Bytes expected(size + kMargin);
        std::copy_n(source.begin(), size, &expected[offset]);
        Bytes written(expected.size());
        {
          TileWriter writer(&written[offset], size);
          for (size_t done = 0; done < size;) {
            const size_t longest = engine() % 2 == 0 ? 40 : TileWriter::kMaxTileBytes;
            const size_t bytes = std::min(size - done, 1 + engine() % longest);
            std::memcpy(writer.tile(), &source[done], bytes);
            writer.Commit(bytes);
            done += bytes;
          }
        }
        EXPECT_TRUE(written == expected) << size << " bytes at " << offset;
      }
    }
  });
}

TEST(CopyPastCache, CopiesExactlyItsBytesAtAnyAlignment) {
  std::mt19937 engine(1);
  Bytes source(1000);
  for (std::byte& byte : source) byte = static_cast<std::byte>(engine() | 1);

  ForEachCpuTarget([&] {
    for (size_t size = 0; size < 500; ++size) {
      const std::span piece = std::span(source).subspan(engine() % 64, size);
      const size_t offset = engine() % 64;
      Bytes expected(source.size());
      std::ranges::copy(piece, &expected[offset]);
      Bytes written(source.size());
      CopyPastCache(piece, &written[offset]);
      EXPECT_TRUE(written == expected) << size << " bytes at " << offset;
    }
  });
}

}  // namespace
}  // namespace tensorand::test
