#pragma once

#include <cstdint>
#include <type_traits>

#include "absl/numeric/int128.h"
#include "kernels/distributions/support/element.h"

namespace tensorand {

// Integers with low <= x < high. `high` is wide so that it can lie past the largest int64.
struct RandInt {
  static constexpr std::string_view kName = "randint";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = JoinDTypes(kEveryIntegerDType, kEveryFloatDType);

  int64_t low = 0;
  absl::int128 high = 0;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"low", &RandInt::low, "The least value"},
                      Parameter{"high", &RandInt::high, "Values are below it", /*required=*/true}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    if (high <= low) return InvalidField("high", "leaves no integer to draw, since low is ", low);
    const int64_t least = ExactIntegers(dtype).least;
    const absl::int128 greatest =
        dtype == DType::kUInt64 ? absl::int128{UINT64_MAX} : ExactIntegers(dtype).greatest;
    if (low < least) {
      return InvalidField("low", low, " is below ", least, ", the least integer that ", Name(dtype),
                          " counts to exactly");
    }
    if (high - 1 > greatest) {
      return InvalidField("high", "the range reaches ", high - 1, ", but ", Name(dtype),
                          " counts exactly only to ", greatest);
    }
    return absl::OkStatus();
  }
};

namespace native {

// Lemire's method: the top half of word * range, drawn again in the few cases that would bias it.
template <typename T, typename W>
struct RandIntSampler {
  using Value = T;
  using Word = W;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = std::is_integral_v<T> && sizeof(Word) == 4;

  uint64_t low;    // two's complement
  Word range;      // 0 stands for 2^bits
  Word threshold;  // 2^bits mod range

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    if constexpr (sizeof(Word) == 8) {
      const uint64_t step = range == 0 ? words[0] : MultiplyHigh(words[0], range);
      out[0] = RoundTo<T>(static_cast<int64_t>(low + step));
    } else {
      const uint32_t step = range == 0 ? words[0] : (uint64_t{words[0]} * range) >> 32;
      if constexpr (sizeof(T) == 8) {
        out[0] = RoundTo<T>(static_cast<int64_t>(low + step));
      } else {
        out[0] = RoundTo<T>(static_cast<int32_t>(static_cast<uint32_t>(low) + step));
      }
    }
  }

  TENSORAND_INLINE bool Undecided(Word word) const { return Word{word * range} < threshold; }

  TENSORAND_INLINE Value Decide(Word word, const DrawBits& bits, uint64_t position) const {
    for (uint64_t attempt = 1; attempt <= kLastAttempt && Undecided(word); ++attempt) {
      word = static_cast<Word>(bits.Extra(position, attempt));
    }
    Value value;
    (*this)(&word, &value);
    return value;
  }
};

// A size of 0 stands for 2^64.
template <typename T, typename Word>
TENSORAND_INLINE RandIntSampler<T, Word> MakeRandIntSampler(int64_t low, uint64_t size) {
  const auto range = static_cast<Word>(size);
  const Word threshold = range == 0 ? 0 : Word{0 - range} % range;
  return {static_cast<uint64_t>(low), range, threshold};
}

// 32-bit words serve if fewer than one in 256 of them must be drawn again.
TENSORAND_INLINE bool TakesNarrowWords(uint64_t size) {
  constexpr uint64_t kWords = uint64_t{1} << 32;
  return size - 1 < kWords && kWords % size < kWords / 256;
}

// A wide range takes extra words alone, since its own would be those of its narrow neighbours.
struct RandIntMethod {
  using Value = int64_t;
  using Word = uint32_t;
  static constexpr int kWords = 1;

  TENSORAND_INLINE RandIntMethod(const Arguments& arguments, const OutputType& /*type*/)
      : low(arguments.bits[0]), size(arguments.bits[1] - low + 1) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    const uint64_t product = uint64_t{words[0]} * static_cast<uint32_t>(size);
    const bool sure = (size - 1 < (1U << 24)) & ((product & 0xFFFFFFFFU) >= size);
    return {static_cast<int64_t>(low + (product >> 32)), sure};
  }

  TENSORAND_INLINE Value Decide(const Word* words, const DrawBits& bits, uint64_t position) const {
    const auto first = static_cast<int64_t>(low);
    if (TakesNarrowWords(size)) {
      return MakeRandIntSampler<int64_t, uint32_t>(first, size).Decide(words[0], bits, position);
    }
    return MakeRandIntSampler<int64_t, uint64_t>(first, size)
        .Decide(bits.Extra(position, kLastAttempt), bits, position);
  }

  uint64_t low;
  uint64_t size;
};

template <typename Use>
absl::Status ChooseSampler(const RandInt& randint, const SampledTensor& tensor, const Use& use) {
  if (NeedsMethod(tensor)) return UseMethod<RandIntMethod>(randint, tensor, use);
  const uint64_t size = absl::Int128Low64(randint.high - randint.low);
  const bool narrow = TakesNarrowWords(size);
  // Integers go by width alone, as unsigned.
  const auto make = [&]<typename T>(T) {
    if constexpr (sizeof(T) >= 4) {
      if (!narrow) return use(MakeRandIntSampler<T, uint64_t>(randint.low, size));
    }
    return use(MakeRandIntSampler<T, uint32_t>(randint.low, size));
  };
  return IsFloat(tensor.dtype) ? VisitFloatDType(tensor.dtype, make)
                               : VisitWidth(tensor.dtype, make);
}

}  // namespace native
}  // namespace tensorand
