#include "kernels/streams/torch/calls.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>
#include <utility>

#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/engines/samplers.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

template <typename Real>
constexpr int kWordsOf = sizeof(Real) / sizeof(uint32_t);

// In [0, 1), from the low bits.
template <typename Real>
TENSORAND_INLINE Real Fraction(const uint32_t* words) {
  if constexpr (kWordsOf<Real> == 1) {
    return static_cast<float>(static_cast<int32_t>(words[0] & 0xFFFFFFU)) * 0x1p-24F;
  } else {
    return DoubleFrom53Bits(Joined(words) & ((uint64_t{1} << 53) - 1)) * 0x1p-53;
  }
}

template <typename T>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = kWordsOf<Wide<T>>;

  Interval<T> interval;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = interval(Fraction<Wide<T>>(words));
  }
};

template <typename Bits>
struct BernoulliSampler {
  using Value = Bits;
  static constexpr int kWords = 2;

  double p;
  Bits one;  // in the output's dtype

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = Fraction<double>(words) < p ? one : Bits{};
  }
};

template <typename T>
struct ExponentialSampler {
  using Value = T;
  static constexpr int kWords = 2;

  double mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = RoundTo<T>(mean * (0 - Log(1 - Fraction<double>(words))));
  }
};

// Box and Muller's pair of standard normals.
template <typename Real>
TENSORAND_INLINE SineCosine<Real> NormalPair(Real for_radius, Real for_angle) {
  constexpr auto kTurn = static_cast<Real>(2 * std::numbers::pi);
  Real logarithm;
  SineCosine<Real> direction;
  if constexpr (kWordsOf<Real> == 1) {
    logarithm = CephesLog(1 - for_radius);
    direction = CephesSinCos(kTurn * for_angle);
  } else {
    logarithm = Log(1 - for_radius);
    direction = SinCos(kTurn * for_angle);
  }
  const Real radius = Sqrt(-2 * logarithm);
  return {radius * direction.sine, radius * direction.cosine};
}

template <typename T>
struct NormalCall {
  using Real = Wide<T>;
  static constexpr size_t kWords = kWordsOf<Real>;
  static constexpr size_t kBlock = 16;
  static constexpr size_t kHalf = kBlock / 2;

  double mean;
  double std;
  size_t parts;
  bool noncontiguous;

  void operator()(TorchGenerator& generator, size_t count, std::byte* out) const {
    count *= parts;
    auto* values = reinterpret_cast<T*>(out);
    if (count < kBlock || noncontiguous) return OneByOne(generator, count, values);
    const size_t rest = count % kBlock;
    // The last block is made again from new words. Wider dtypes have drawn for the rest by then.
    const size_t unused = kIsHalf<T> ? 0 : rest;
    if (out == nullptr) {
      return generator.Skip((count - rest + unused + (rest > 0 ? kBlock : 0)) * kWords);
    }
    for (size_t done = 0; done < count - rest; done += kTile) {
      InBlocks(generator, std::min(kTile, count - rest - done) / kBlock, values + done);
    }
    if (rest > 0) {
      generator.Skip(unused * kWords);
      InBlocks(generator, 1, values + count - kBlock);
    }
  }

  // A short or noncontiguous tensor is computed in double, whatever its dtype.
  void OneByOne(TorchGenerator& generator, size_t count, T* out) const {
    if (out == nullptr && count > 2) {
      // Only a last, odd value leaves anything behind.
      count -= std::exchange(generator.spare_normal, std::nullopt) ? 1 : 0;
      generator.Skip(count / 2 * 4);
      count %= 2;
    }
    for (size_t i = 0; i < count; ++i) {
      std::optional<double> z = std::exchange(generator.spare_normal, std::nullopt);
      if (!z) {
        std::array<uint32_t, 4> words{};
        generator.Fill(words.data(), words.size());
        const auto pair = NormalPair(Fraction<double>(&words[2]), Fraction<double>(words.data()));
        z = pair.cosine;
        generator.spare_normal = pair.sine;
      }
      if (out != nullptr) out[i] = RoundTo<T>(Fma(*z, std, mean));
    }
  }

  // A block's first half gives radii and takes the cosines; its second gives angles and takes the
  // sines. The halves are set apart so that one flat loop computes all the pairs.
  void InBlocks(TorchGenerator& generator, size_t blocks, T* out) const {
    alignas(64) std::array<uint32_t, kTile * kWords> drawn;
    alignas(64) std::array<std::array<uint32_t, kTile / 2 * kWords>, 2> words;
    alignas(64) std::array<std::array<T, kTile / 2>, 2> values;
    generator.Fill(drawn.data(), blocks * kBlock * kWords);
    for (size_t half = 0; half < 2 * blocks; ++half) {
      std::memcpy(&words[half % 2][half / 2 * kHalf * kWords], &drawn[half * kHalf * kWords],
                  kHalf * sizeof(Real));
    }
    VectorLoop(blocks * kHalf, [&words, &values, mean = static_cast<Real>(mean),
                                std = static_cast<Real>(std)](size_t i) {
      const auto [sine, cosine] =
          NormalPair(Fraction<Real>(&words[0][i * kWords]), Fraction<Real>(&words[1][i * kWords]));
      values[0][i] = RoundTo<T>(Fma(cosine, std, mean));
      values[1][i] = RoundTo<T>(Fma(sine, std, mean));
    });
    for (size_t half = 0; half < 2 * blocks; ++half) {
      std::memcpy(out + half * kHalf, &values[half % 2][half / 2 * kHalf], kHalf * sizeof(T));
    }
  }
};

}  // namespace

TorchCall MakeTorchCall(const Uniform& uniform, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    const auto low = static_cast<Wide<T>>(uniform.low);
    const auto high = static_cast<Wide<T>>(uniform.high);
    const Interval<T> interval{.low = low, .width = high - low, .wrapped_value = Rounded<T>(high)};
    return CallOf<TorchGenerator>(UniformSampler<T>{interval}, PartsOf(dtype));
  });
}

TorchCall MakeTorchCall(const RandInt& randint, DType dtype) {
  return VisitTorchRandInt(randint, dtype,
                           [](const auto& sampler) { return CallOf<TorchGenerator>(sampler); });
}

TorchCall MakeTorchCall(const Normal& normal, DType dtype, bool noncontiguous) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> TorchCall {
    return NormalCall<T>{normal.mean, TorchScalarStd(normal, dtype),
                         static_cast<size_t>(PartsOf(dtype)), noncontiguous};
  });
}

TorchCall MakeTorchCall(const Bernoulli& bernoulli, DType dtype) {
  const ElementBytes one = EncodeElement(dtype, 1).value_or(ElementBytes{});
  return VisitWidth(dtype, [&]<typename Bits>(Bits one_bits) {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return CallOf<TorchGenerator>(BernoulliSampler<Bits>{bernoulli.p, one_bits});
  });
}

TorchCall MakeTorchCall(const Exponential& exponential, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    return CallOf<TorchGenerator>(ExponentialSampler<T>{1 / exponential.rate});
  });
}

TorchCall MakeTorchCall(const Dropout& dropout, DType dtype) {
  return MakeTorchCall(dropout.Kept(), dtype);
}

TorchCall MakeTorchCall(const Threshold& /*threshold*/, DType dtype) {
  return MakeTorchCall(Uniform{}, dtype);
}

TorchCall MakeTorchCall(const RawBits& /*bits*/, DType /*dtype*/) {
  return CallOf<TorchGenerator>(ModuloSampler<uint32_t, uint32_t>(0, 0));
}

int TorchWordsPerElement(DType dtype) { return std::max(1, static_cast<int>(SizeOf(dtype)) / 4); }

}  // namespace tensorand::frameworks
