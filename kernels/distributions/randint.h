#pragma once

#include <cstdint>
#include <type_traits>

#include "absl/numeric/int128.h"
#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand {

// Integers with low <= x < high. `high` is wide so that it can lie past the largest int64.
struct RandInt {
  static constexpr std::string_view kName = "randint";
  static constexpr DType kDefaultDType = DType::kInt64;
  static constexpr auto kNativeDTypes = JoinDTypes(kIntegerDTypes, kFloatDTypes);

  int64_t low = 0;
  absl::int128 high = 0;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"low", &RandInt::low, "The least value"},
                      Parameter{"high", &RandInt::high, "Values are below it", /*required=*/true}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    if (high <= low) {
      return InvalidField("high", "there is no integer from ", low, " up to and including ",
                          high - 1);
    }
    const auto [least, greatest] = ExactIntegers(dtype);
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
    for (uint64_t attempt = 1; attempt <= 0xFFFF && Undecided(word); ++attempt) {
      word = static_cast<Word>(bits.Extra(position, attempt));
    }
    Value value;
    (*this)(&word, &value);
    return value;
  }
};

template <typename T, typename Word>
RandIntSampler<T, Word> MakeRandIntSampler(int64_t low, absl::int128 size) {
  const auto range = static_cast<Word>(absl::Int128Low64(size));
  const Word threshold = range == 0 ? 0 : Word{0 - range} % range;
  return {static_cast<uint64_t>(low), range, threshold};
}

template <typename Use>
absl::Status ChooseSampler(const RandInt& randint, const SampledTensor& tensor, const Use& use) {
  const absl::int128 size = randint.high - randint.low;
  // 32-bit words serve if fewer than one in 256 of them must be drawn again.
  constexpr int64_t kWords = int64_t{1} << 32;
  const bool narrow = size <= kWords && kWords % static_cast<int64_t>(size) < kWords / 256;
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
