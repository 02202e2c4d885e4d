#include "kernels/streams/native/element_tile.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/backends/cpu/run_starts.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/base/pacer.h"

namespace tensorand::native {
namespace {

void Gather(const OperandMap& map, const TileSource& source, uint64_t position, size_t count,
            uint64_t* out) {
  for (const uint64_t end = position + count; position < end;) {
    const auto [first, step, most] = map.At(position / source.parts);
    const uint64_t taken = source.parts > 1 ? 1 : std::min(most, end - position);
    if (step == 0 || source.places) {
      std::fill_n(out, taken, source.places ? first : map.numbers[first]);
    } else {
      std::copy_n(map.numbers + first, taken, out);
    }
    out += taken;
    position += taken;
  }
}

void Append(const TileSource& source, uint64_t start, size_t count, ElementTile& tile) {
  uint64_t* positions = &tile.positions[tile.count];
  if (count < ElementTile::kPadding) {
    for (size_t i = 0; i < count; ++i) positions[i] = start + i;
  } else {
    VectorLoop(count, [=](size_t i) { positions[i] = start + i; });
  }
  for (size_t i = 0; i < source.arguments; ++i) {
    const OperandMap& map = source.maps.maps[i];
    if (map.numbers != nullptr) Gather(map, source, start, count, &tile.arguments[i][tile.count]);
  }
  tile.consecutive = tile.count == 0;
  tile.count += count;
}

template <typename Value>
void StoreAs(const Value* values, size_t count, const OutputType& type, std::byte* out) {
  type.Visit<Value>([&]<typename T>(T) {
    VectorLoop(count, [values, to = reinterpret_cast<T*>(out)](size_t i) {
      to[i] = RoundTo<T>(values[i]);
    });
  });
}

template <size_t kBytes>
void Pick(const std::byte* blocks, const ElementTile& tile, int shift, std::byte* out) {
  for (size_t i = 0; i < tile.padded(); ++i) {
    const size_t within = (tile.positions[i] >> shift) * kBytes % sizeof(PhiloxBlock);
    std::memcpy(out + i * kBytes, blocks + i * sizeof(PhiloxBlock) + within, kBytes);
  }
}

}  // namespace

absl::Status ForEachTile(const Runs& runs, const TileSource& source, const StopToken& stop,
                         absl::FunctionRef<void(const ElementTile&)> visit) {
  ElementTile tile;
  const size_t most = std::min(ElementTile::kSize, runs.count * runs.length);
  for (size_t i = 0; i < source.arguments; ++i) {
    if (source.maps.maps[i].numbers != nullptr) continue;
    std::fill_n(tile.arguments[i].begin(), most, source.maps.scalars.bits[i]);
  }
  const auto flush = [&] {
    for (size_t i = tile.count; i < tile.padded(); ++i) {
      tile.positions[i] = tile.positions[0];
      for (size_t k = 0; k < source.arguments; ++k) tile.arguments[k][i] = tile.arguments[k][0];
    }
    visit(tile);
    tile.count = 0;
  };
  // The slowest samplers take some milliseconds for a tile.
  constexpr uint64_t kTilesBetweenChecks = 8;
  Pacer pacer(stop, kTilesBetweenChecks);
  RunStarts starts(runs);
  for (uint64_t run = 0; run < runs.count; ++run) {
    uint64_t start = 0;
    starts.Take({&start, 1});
    for (const uint64_t end = start + runs.length; start < end;) {
      const size_t count = std::min(ElementTile::kSize - tile.count, end - start);
      Append(source, start, count, tile);
      start += count;
      if (tile.count < ElementTile::kSize) continue;
      flush();
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
    }
  }
  if (tile.count > 0) flush();
  return absl::OkStatus();
}

void Store(const float* values, size_t count, const OutputType& type, std::byte* out) {
  StoreAs(values, count, type, out);
}

void Store(const double* values, size_t count, const OutputType& type, std::byte* out) {
  StoreAs(values, count, type, out);
}

void Store(const int64_t* values, size_t count, const OutputType& type, std::byte* out) {
  StoreAs(values, count, type, out);
}

const std::byte* ReadWords(const DrawBits& bits, uint64_t attempt, const ElementTile& tile,
                           size_t bytes, bool pairs, std::byte* out) {
  constexpr size_t kBlock = sizeof(PhiloxBlock);
  alignas(64) std::array<uint64_t, 2 * ElementTile::kSize + 2 * kPhiloxPadding> numbers;
  const uint64_t high = bits.HighCounter(attempt);
  const uint64_t* positions = tile.positions.data();
  if (tile.consecutive && !pairs) {
    const auto first = static_cast<uint64_t>(__uint128_t{positions[0]} * bytes / kBlock);
    const size_t skipped = positions[0] * bytes % kBlock;
    const size_t blocks = (skipped + tile.padded() * bytes + kBlock - 1) / kBlock;
    VectorLoop((blocks + kPhiloxPadding - 1) / kPhiloxPadding * kPhiloxPadding,
               [first, to = numbers.data()](size_t i) { to[i] = first + i; });
    PhiloxBlocks(bits.key, numbers.data(), high, blocks, out);
    return out + skipped;
  }
  if (bytes > kBlock) {
    VectorLoop(tile.padded(), [positions, to = numbers.data()](size_t i) {
      to[2 * i] = 2 * positions[i];
      to[2 * i + 1] = 2 * positions[i] + 1;
    });
    PhiloxBlocks(bits.key, numbers.data(), high, 2 * tile.padded(), out);
    return out;
  }
  const int pair_shift = pairs ? 1 : 0;
  VectorLoop(tile.padded(), [positions, shift = pair_shift + std::countr_zero(kBlock / bytes),
                             to = numbers.data()](size_t i) { to[i] = positions[i] >> shift; });
  alignas(64) std::array<std::byte, ElementTile::kSize * kBlock> blocks;
  PhiloxBlocks(bits.key, numbers.data(), high, tile.padded(),
               bytes == kBlock ? out : blocks.data());
  if (bytes == 2) Pick<2>(blocks.data(), tile, pair_shift, out);
  if (bytes == 4) Pick<4>(blocks.data(), tile, pair_shift, out);
  if (bytes == 8) Pick<8>(blocks.data(), tile, pair_shift, out);
  return out;
}

}  // namespace tensorand::native
