#include "kernels/backends/cpu/transpose.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "hwy/cache_control.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/backends/cpu/transpose.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <size_t kSize>
void TransposeRest(const Transposition& shape, size_t first_row, size_t first_column,
                   const std::byte* source, std::byte* target) {
  for (size_t row = first_row; row < shape.rows; ++row) {
    for (size_t column = first_column, end = shape.columns, pitch = shape.target_pitch;
         column < end; ++column) {
      std::memcpy(target + (column * pitch + row) * kSize, source + (row * end + column) * kSize,
                  kSize);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// A square of vectors is transposed by as many perfect shuffles as its side has bits.
template <typename Tag, typename T>
HWY_INLINE auto Transposed(Tag tag, const T* from, size_t from_pitch) {
  constexpr size_t kSide = hn::MaxLanes(tag);
  std::array<hn::Vec<Tag>, kSide> rows;
#pragma GCC unroll 32
  for (size_t i = 0; i < kSide; ++i) rows[i] = hn::LoadU(tag, from + i * from_pitch);
#pragma GCC unroll 5
  for (int round = 0; (1U << round) < kSide; ++round) {
    const auto before = rows;
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveWholeLower(tag, before[i], before[i + kSide / 2]);
      rows[2 * i + 1] = hn::InterleaveWholeUpper(tag, before[i], before[i + kSide / 2]);
    }
  }
  return rows;
}

// Squares are stacked so that the target is written a whole cache line at a time.
template <typename T>
void TransposeAs(const Transposition& shape, const std::byte* source, std::byte* target) {
  constexpr size_t kLine = 64;
  const hn::CappedTag<T, sizeof(T) == 1 ? 16 : 32> tag;
  constexpr size_t kSide = hn::MaxLanes(tag);
  constexpr size_t kHeight = kLine / sizeof(T);
  const auto [size, rows, columns, pitch, past_cache] = shape;
  const bool streamed =
      past_cache && (reinterpret_cast<uintptr_t>(target) | pitch * size) % kLine == 0;
  for (size_t column = 0; column + kSide <= columns; column += kSide) {
    for (size_t row = 0; row + kHeight <= rows; row += kHeight) {
      const T* from = reinterpret_cast<const T*>(source) + row * columns + column;
      std::array<decltype(Transposed(tag, from, 0)), kHeight / kSide> squares;
#pragma GCC unroll 4
      for (size_t k = 0; k < kHeight / kSide; ++k)
        squares[k] = Transposed(tag, from + k * kSide * columns, columns);
      T* to = reinterpret_cast<T*>(target) + column * pitch + row;
#pragma GCC unroll 64
      for (size_t i = 0; i < kHeight; ++i) {
        const size_t line = i / squares.size();
        const size_t k = i % squares.size();
        T* place = to + line * pitch + k * kSide;
        streamed ? hn::Stream(squares[k][line], tag, place)
                 : hn::StoreU(squares[k][line], tag, place);
      }
    }
  }
  TransposeRest<sizeof(T)>(shape, rows / kHeight * kHeight, 0, source, target);
  TransposeRest<sizeof(T)>(shape, 0, columns / kSide * kSide, source, target);
}
#else
template <typename T>
void TransposeAs(const Transposition& shape, const std::byte* source, std::byte* target) {
  TransposeRest<sizeof(T)>(shape, 0, 0, source, target);
}
#endif

void TransposeOnTarget(const Transposition& shape, const std::byte* source, std::byte* target) {
  switch (shape.element_size) {
    case 1:
      return TransposeAs<uint8_t>(shape, source, target);
    case 2:
      return TransposeAs<uint16_t>(shape, source, target);
    case 4:
      return TransposeAs<uint32_t>(shape, source, target);
    case 8:
      return TransposeAs<uint64_t>(shape, source, target);
    default:
      return TransposeRest<16>(shape, 0, 0, source, target);
  }
}

}  // namespace
}  // namespace tensorand::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand {

HWY_EXPORT(TransposeOnTarget);

void Transpose(const Transposition& shape, const std::byte* source, std::byte* target) {
  HWY_DYNAMIC_DISPATCH(TransposeOnTarget)(shape, source, target);
}

void FinishTransposing() { hwy::FlushStream(); }

}  // namespace tensorand
#endif
