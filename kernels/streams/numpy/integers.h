// NumPy's bounded integers and its shuffle, for either of its engines.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "kernels/streams/engines/rules.h"
#include "kernels/streams/engines/table_sequence.h"

namespace tensorand::frameworks {

// Hands out a 32-bit word in pieces of kBits, from the bottom. NumPy drops what a call leaves.
template <int kBits>
class Pieces {
 public:
  template <typename Engine>
  uint64_t Next(Engine& engine) {
    if constexpr (kBits >= 32) {
      return kBits == 64 ? engine.Next() : engine.NextHalf();
    } else {
      word_ = taken_++ % (32 / kBits) == 0 ? engine.NextHalf() : word_ >> kBits;
      return word_ % (1U << kBits);
    }
  }

 private:
  uint32_t word_ = 0;
  uint32_t taken_ = 0;
};

// From 0 to `greatest`, which is not 0: the bits that it needs, drawn again if they are above it.
template <int kBits, typename Engine>
uint64_t Masked(uint64_t greatest, Pieces<kBits>& pieces, Engine& engine) {
  const uint64_t mask = UINT64_MAX >> std::countl_zero(greatest);
  while (true) {
    if (const uint64_t value = pieces.Next(engine) & mask; value <= greatest) return value;
  }
}

// RandomState masks, and Generator takes Lemire's product.
template <typename Engine, bool kMasks, typename T, int kBits>
class BoundedCall {
 public:
  explicit BoundedCall(const RandInt& randint)
      : low_(randint.low),
        greatest_(RangeOf(randint) - 1),
        biased_(greatest_ == kLast ? 0 : (kLast - greatest_) % (greatest_ + 1)) {}

  void operator()(Engine& engine, size_t count, std::byte* out) {
    for (size_t i = 0; i < count; ++i) {
      const uint64_t step = greatest_ == 0 ? 0 : Next(engine);
      if (out != nullptr) reinterpret_cast<T*>(out)[i] = static_cast<T>(low_ + step);
    }
  }

 private:
  static constexpr uint64_t kLast = UINT64_MAX >> (64 - kBits);
  using Product = std::conditional_t<kBits == 64, __uint128_t, uint64_t>;

  uint64_t Next(Engine& engine) {
    if constexpr (kMasks) return Masked(greatest_, pieces_, engine);
    while (true) {
      const Product product = pieces_.Next(engine) * (Product{greatest_} + 1);
      if ((product & kLast) >= biased_) return static_cast<uint64_t>(product >> kBits);
    }
  }

  uint64_t low_;
  uint64_t greatest_;
  uint64_t biased_;
  Pieces<kBits> pieces_;
};

template <typename Engine, bool kMasks>
FrameworkCall<Engine> MakeBoundedCall(const RandInt& randint, DType dtype) {
  if (dtype == DType::kBool) return BoundedCall<Engine, kMasks, uint8_t, 1>(randint);
  if (SizeOf(dtype) == 8 && RangeOf(randint) - 1 <= UINT32_MAX) {
    return BoundedCall<Engine, kMasks, uint64_t, 32>(randint);
  }
  return VisitWidth(dtype, [&]<typename T>(T) -> FrameworkCall<Engine> {
    return BoundedCall<Engine, kMasks, T, 8 * sizeof(T)>(randint);
  });
}

// Fisher and Yates's shuffle, from the end, of at most 2^32 elements.
template <typename Engine>
class NumpyShuffle final : public TableSequence<uint32_t> {
 public:
  NumpyShuffle(const TensorSpec& tensor, const Engine& engine)
      : TableSequence(tensor), engine_(engine) {}

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(ForEachSwap(elements, stop, [](uint64_t /*i*/, uint64_t /*j*/) {}));
    return Position{.engine = engine_.Save()};
  }

 private:
  absl::Status Shuffle(std::span<uint32_t> table, const StopToken& stop) override {
    return ForEachSwap(table.size(), stop,
                       [&](uint64_t i, uint64_t j) { std::swap(table[i], table[j]); });
  }

  template <typename Swap>
  absl::Status ForEachSwap(uint64_t size, const StopToken& stop, const Swap& swap) {
    Pieces<32> words;
    uint64_t last = size - 1;
    return ForEachTile(size - 1, stop, [&](size_t count) {
      for (; count > 0; --count, --last) swap(last, Masked(last, words, engine_));
      return absl::OkStatus();
    });
  }

  Engine engine_;
};

}  // namespace tensorand::frameworks
