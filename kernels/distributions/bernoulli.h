#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "absl/numeric/int128.h"
#include "kernels/distributions/support/element.h"

namespace tensorand {

// 1 with probability p, otherwise 0.
struct Bernoulli {
  static constexpr std::string_view kName = "bernoulli";
  static constexpr DType kDefaultDType = DType::kBool;
  static constexpr auto kNativeDTypes =
      JoinDTypes(std::array{DType::kBool}, kEveryIntegerDType, kEveryFloatDType);

  double p = 0.5;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"p", &Bernoulli::p, "The probability of a one"}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    if (p >= 0 && p <= 1) return absl::OkStatus();
    return InvalidField("p", "must be between 0 and 1, not ", Shortest(p));
  }
};

namespace native {

// Compares an 80-bit fraction with p. Its first 16 bits nearly always settle the matter.
template <typename Bits>
struct BernoulliSampler {
  using Value = Bits;
  using Word = uint16_t;
  static constexpr int kArity = 1;
  static constexpr bool kCommon = sizeof(Bits) == 1;

  Bits one;  // in the output's dtype
  uint16_t p_high;
  uint64_t p_low_minus_one;
  bool p_has_low;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = words[0] < p_high ? one : Bits{0};
  }

  TENSORAND_INLINE bool Undecided(Word word) const { return word == p_high; }

  TENSORAND_INLINE Value Decide(Word /*word*/, const DrawBits& bits, uint64_t position) const {
    return p_has_low && bits.Extra(position, 1) <= p_low_minus_one ? one : Bits{0};
  }
};

// The same values, for a p that varies.
struct BernoulliMethod {
  using Value = int64_t;
  using Word = uint16_t;
  static constexpr int kWords = 1;

  TENSORAND_INLINE explicit BernoulliMethod(double p) : scaled(p * 0x1p16) {}
  TENSORAND_INLINE BernoulliMethod(const Arguments& arguments, const OutputType& /*type*/)
      : BernoulliMethod(arguments.real(0)) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    const double word = static_cast<int32_t>(words[0]);
    return {word < scaled ? 1 : 0, word != Floor(scaled)};
  }

  TENSORAND_INLINE Value Decide(const Word* words, const DrawBits& bits, uint64_t position) const {
    const double low = -Floor((words[0] - scaled) * 0x1p64);
    return bits.Extra(position, 1) < static_cast<uint64_t>(low) ? 1 : 0;
  }

  double scaled;
};

template <typename Use>
absl::Status ChooseSampler(const Bernoulli& bernoulli, const SampledTensor& tensor,
                           const Use& use) {
  if (tensor.varying) return use(VaryingFor<BernoulliMethod>(bernoulli, tensor.dtype));
  // ceil(p * 2^80) is split as high * 2^64 + low, with `low` up to 2^64 so that p = 1 fits.
  const double scaled = std::ldexp(bernoulli.p, 16);
  const double high = std::min(std::floor(scaled), 65535.0);
  const absl::uint128 low(std::ceil(std::ldexp(scaled - high, 64)));
  const ElementBytes one = EncodeElement(tensor.dtype, 1).value_or(ElementBytes{});
  return VisitWidth(tensor.dtype, [&]<typename Bits>(Bits one_bits) {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return use(BernoulliSampler<Bits>{one_bits, static_cast<uint16_t>(high),
                                      absl::Uint128Low64(low - 1), low != 0});
  });
}

}  // namespace native
}  // namespace tensorand
