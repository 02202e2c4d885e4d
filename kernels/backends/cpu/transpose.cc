#include "kernels/backends/cpu/transpose.h"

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
// A square of vectors is transposed by as many perfect shuffles as its side has bits. The arrays
// are plain, because std::array's members would be compiled for another instruction set.
template <typename Tag, typename T>
HWY_INLINE void LoadTransposed(Tag tag, const T* from, size_t from_pitch, hn::Vec<Tag>* rows) {
  constexpr size_t kSide = hn::MaxLanes(tag);
#pragma GCC unroll 32
  for (size_t i = 0; i < kSide; ++i) rows[i] = hn::LoadU(tag, from + i * from_pitch);
#pragma GCC unroll 5
  for (int round = 0; (1U << round) < kSide; ++round) {
    hn::Vec<Tag> before[kSide];
#pragma GCC unroll 32
    for (size_t i = 0; i < kSide; ++i) before[i] = rows[i];
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveWholeLower(tag, before[i], before[i + kSide / 2]);
      rows[2 * i + 1] = hn::InterleaveWholeUpper(tag, before[i], before[i + kSide / 2]);
    }
  }
}

// Squares are stacked so that the target is written a whole cache line at a time.
template <typename T>
void TransposeAs(const Transposition& shape, const std::byte* source, std::byte* target) {
  constexpr size_t kLine = 64;
  const hn::CappedTag<T, sizeof(T) == 1 ? 16 : 32> tag;
  constexpr size_t kSide = hn::MaxLanes(tag);
  constexpr size_t kHeight = kLine / sizeof(T);
  constexpr size_t kSquares = kHeight / kSide;
  const auto [size, rows, columns, pitch, past_cache] = shape;
  const bool streamed =
      past_cache && (reinterpret_cast<uintptr_t>(target) | pitch * size) % kLine == 0;
  for (size_t column = 0; column + kSide <= columns; column += kSide) {
    for (size_t row = 0; row + kHeight <= rows; row += kHeight) {
      const T* from = reinterpret_cast<const T*>(source) + row * columns + column;
      hn::Vec<decltype(tag)> squares[kSquares][kSide];
#pragma GCC unroll 4
      for (size_t k = 0; k < kSquares; ++k)
        LoadTransposed(tag, from + k * kSide * columns, columns, squares[k]);
      T* to = reinterpret_cast<T*>(target) + column * pitch + row;
#pragma GCC unroll 64
      for (size_t i = 0; i < kHeight; ++i) {
        const size_t line = i / kSquares;
        const size_t k = i % kSquares;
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
