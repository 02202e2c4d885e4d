#include "kernels/streams/native/parameters.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "kernels/base/errors.h"

namespace tensorand::native {
namespace {

using Result = absl::StatusOr<Sampler>;

// Returns visitor(U{}) for the unsigned integer U that is as wide as a real dtype.
template <typename Visitor>
Result VisitWidth(DType dtype, const Visitor& visitor) {
  const int64_t size = SizeOf(dtype);
  if (size == 1) return visitor(uint8_t{});
  if (size == 2) return visitor(uint16_t{});
  if (size == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

absl::Status NoValueBetween(double low, double high, DType dtype) {
  return InvalidField("high", Name(dtype), " has no value between ", Shortest(low), " and ",
                      Shortest(high));
}

// The least and the greatest value of the dtype that a uniform draw may give.
std::pair<double, double> Extremes(const Uniform& uniform, DType dtype) {
  const auto [low, high] = uniform;
  if (low == high) return {NearestValue(dtype, low), NearestValue(dtype, low)};
  return {LeastValueFrom(dtype, low), GreatestValueUpTo(dtype, std::nextafter(high, low))};
}

Result Make(const Uniform& uniform, const TensorSpec& tensor, const DrawBits& /*bits*/) {
  const auto [least, greatest] = Extremes(uniform, tensor.dtype);
  if (least > greatest) return NoValueBetween(uniform.low, uniform.high, tensor.dtype);
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> Result {
    if constexpr (!kIsHalf<T>) {
      if (uniform.low == 0 && uniform.high == 1) return UnitSampler<T>{};
    }
    return MakeUniformSampler<T>(uniform);
  });
}

template <typename T, typename Word>
Result MakeRandInt(int64_t low, absl::int128 size) {
  const auto range = static_cast<Word>(absl::Int128Low64(size));
  const Word threshold = range == 0 ? 0 : Word{0 - range} % range;
  return RandIntSampler<T, Word>{static_cast<uint64_t>(low), range, threshold};
}

Result Make(const RandInt& randint, const TensorSpec& tensor, const DrawBits& /*bits*/) {
  const absl::int128 size = randint.high - randint.low;
  // 32-bit words serve if fewer than one in 256 of them must be drawn again.
  constexpr int64_t kWords = int64_t{1} << 32;
  const bool narrow = size <= kWords && kWords % static_cast<int64_t>(size) < kWords / 256;
  const auto make = [&]<typename T>(T) {
    if constexpr (sizeof(T) >= 4) {
      if (!narrow) return MakeRandInt<T, uint64_t>(randint.low, size);
    }
    return MakeRandInt<T, uint32_t>(randint.low, size);
  };
  return IsFloat(tensor.dtype) ? VisitFloatDType(tensor.dtype, make)
                               : VisitWidth(tensor.dtype, make);
}

Result Make(const Normal& normal, const TensorSpec& tensor, const DrawBits& /*bits*/) {
  const bool complex = IsComplex(tensor.dtype);
  const double scale = complex ? normal.std : normal.std * std::numbers::sqrt2;
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> Result {
    const double reach = NormalSampler<T>::kReach / std::numbers::sqrt2 * scale;
    if (std::abs(normal.mean) + reach > LargestFinite(tensor.dtype)) {
      return InvalidField("std", "values ", NormalSampler<T>::kReach, " standard deviations of ",
                          Shortest(normal.std), " from ", Shortest(normal.mean), " overflow ",
                          Name(tensor.dtype));
    }
    const auto mean = static_cast<Wide<T>>(normal.mean);
    return NormalSampler<T>{static_cast<Wide<T>>(scale), mean, complex ? 0 : mean};
  });
}

// The standard normal's mass between 0 and z, and beyond z, for z >= 0.
struct Masses {
  double centre;
  double tail;
};

// Bisects over the doubles from `low` to `high` for the last one that is not `past`.
template <typename Past>
double Bisect(double low, double high, const Past& past) {
  auto before = std::bit_cast<uint64_t>(low);
  auto after = std::bit_cast<uint64_t>(high);
  while (after - before > 1) {
    const uint64_t middle = before + (after - before) / 2;
    (past(std::bit_cast<double>(middle)) ? after : before) = middle;
  }
  return std::bit_cast<double>(before);
}

// Inverting our own quantile needs no erfc, and makes the two agree at the cut-offs.
Masses MassesAt(double z) {
  constexpr double kEndOfCentre = 1.0;
  constexpr double kEndOfTail = 37.0;
  if (z >= kEndOfTail) return {0.5, 0};
  if (z <= kEndOfCentre) {
    const double centre = Bisect(0, 0.5, [z](double c) { return NormalQuantile(c, 0.5 - c) > z; });
    return {centre, 0.5 - centre};
  }
  const double tail =
      Bisect(0x1p-1022, 0.5, [z](double t) { return NormalQuantile(0.5 - t, t) < z; });
  return {0.5 - tail, tail};
}

Result Make(const TruncatedNormal& normal, const TensorSpec& tensor, const DrawBits& /*bits*/) {
  // Further out, the masses that the sampler works with would not be normal doubles.
  constexpr double kFurthestInterval = 35;
  const double largest = LargestFinite(tensor.dtype);
  const double low = std::max(normal.low, -largest);
  const double high = std::min(normal.high, largest);
  if (low > high) return NoValueBetween(normal.low, normal.high, tensor.dtype);
  const double least = LeastValueFrom(tensor.dtype, low);
  const double greatest = GreatestValueUpTo(tensor.dtype, high);
  if (least > greatest) return NoValueBetween(low, high, tensor.dtype);

  const double a = (low - normal.mean) / normal.std;
  const double b = (high - normal.mean) / normal.std;
  if (a > kFurthestInterval || b < -kFurthestInterval) {
    return InvalidField(a > 0 ? "low" : "high", "the interval must come within ", kFurthestInterval,
                        " standard deviations of the mean");
  }
  const Masses at_a = MassesAt(std::abs(a));
  const Masses at_b = MassesAt(std::abs(b));
  const double centre_start = std::copysign(at_a.centre, a);
  const double inside = a > 1 || b < -1 ? std::abs(at_a.tail - at_b.tail)
                                        : std::copysign(at_b.centre, b) - centre_start;
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> Result {
    if constexpr (!std::is_same_v<T, double>) {
      if (inside >= BroadTruncatedNormalSampler<T>::kLeastMass) {
        const auto narrow = [](double x) { return static_cast<float>(x); };
        const double below = a < 0 ? at_a.tail : 0.5 + at_a.centre;
        const double above = b > 0 ? at_b.tail : 0.5 + at_b.centre;
        return BroadTruncatedNormalSampler<T>{
            narrow(inside / 2), narrow(below), narrow(above),   narrow(normal.mean),
            narrow(normal.std), narrow(least), narrow(greatest)};
      }
    }
    // `below` is read only if the interval reaches below the mean, and `above` likewise.
    return TruncatedNormalSampler<T>{inside,      at_a.tail,  at_b.tail, centre_start,
                                     normal.mean, normal.std, least,     greatest};
  });
}

Result Make(const Bernoulli& bernoulli, const TensorSpec& tensor, const DrawBits& /*bits*/) {
  // ceil(p * 2^80) is split as high * 2^64 + low, with `low` up to 2^64 so that p = 1 fits.
  const double scaled = std::ldexp(bernoulli.p, 16);
  const double high = std::min(std::floor(scaled), 65535.0);
  const absl::uint128 low(std::ceil(std::ldexp(scaled - high, 64)));
  const ElementBytes one = EncodeElement(tensor.dtype, 1).value_or(ElementBytes{});
  return VisitWidth(tensor.dtype, [&]<typename Bits>(Bits one_bits) -> Result {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return BernoulliSampler<Bits>{one_bits, static_cast<uint16_t>(high),
                                  absl::Uint128Low64(low - 1), low != 0};
  });
}

template <typename T>
TablePermutation<T> Shuffle(uint64_t n, const DrawBits& bits) {
  TablePermutation<T> shuffled{};
  for (uint64_t i = 1; i < n; ++i) {
    const PhiloxBlock block = bits.Block(i);
    const uint64_t j = MultiplyHigh((uint64_t{block[1]} << 32) | block[0], i + 1);
    shuffled.table[i] = shuffled.table[j];
    shuffled.table[j] = static_cast<uint8_t>(i);
  }
  return shuffled;
}

Result Make(const Permutation& /*permutation*/, const TensorSpec& tensor, const DrawBits& bits) {
  const uint64_t n = ElementCount(tensor.shape);
  return VisitWidth(tensor.dtype, [&]<typename T>(T) -> Result {
    if constexpr (sizeof(T) > 1) {
      if (n > kLongestTable) {
        const int column_bits = static_cast<int>(std::bit_width(n - 1)) / 2;
        const auto rows = static_cast<uint32_t>(((n - 1) >> column_bits) + 1);
        FeistelPermutation<T> network{.n = n, .rows = rows, .column_bits = column_bits};
        for (size_t i = 0; i < network.keys.size(); ++i) network.keys[i] = bits.Block(i);
        return network;
      }
    }
    return Shuffle<T>(n, bits);
  });
}

}  // namespace

template <typename T>
UniformSampler<T> MakeUniformSampler(const Uniform& uniform) {
  using Real = Wide<T>;
  const auto [low, high] = uniform;
  const auto [least, greatest] = Extremes(uniform, DTypeOf<T>());
  const bool halve = high - low > std::numeric_limits<Real>::max();
  return {
      .unit = std::ldexp(Real{halve ? 2.0F : 1.0F}, -UniformSampler<T>::kBits),
      .width = static_cast<Real>(halve ? high / 2 - low / 2 : high - low),
      .low = static_cast<Real>(low),
      .least = static_cast<Real>(least),
      .greatest = static_cast<Real>(greatest),
  };
}

template UniformSampler<Float16> MakeUniformSampler(const Uniform&);
template UniformSampler<BFloat16> MakeUniformSampler(const Uniform&);
template UniformSampler<float> MakeUniformSampler(const Uniform&);
template UniformSampler<double> MakeUniformSampler(const Uniform&);

absl::StatusOr<Sampler> MakeSampler(const TensorSpec& tensor, const DrawBits& bits) {
  return std::visit([&](const auto& distribution) { return Make(distribution, tensor, bits); },
                    tensor.distribution);
}

}  // namespace tensorand::native
