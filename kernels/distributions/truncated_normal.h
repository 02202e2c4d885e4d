#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/distributions/normal.h"
#include "kernels/distributions/support/element.h"

namespace tensorand {

// A normal conditioned on low <= x <= high. The cut-offs are absolute and may be infinite.
struct TruncatedNormal {
  static constexpr std::string_view kName = "truncated-normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double mean = 0;
  double std = 1;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  static constexpr auto Parameters() {
    return std::tuple{
        Parameter{"mean", &TruncatedNormal::mean, "The mean before the cut"},
        Parameter{"std", &TruncatedNormal::std, "The standard deviation before the cut"},
        Parameter{"low", &TruncatedNormal::low, "The lower cut-off"},
        Parameter{"high", &TruncatedNormal::high, "The upper cut-off"}};
  }

  absl::Status Check(DType dtype, int64_t elements) const {
    TENSORAND_RETURN_IF_ERROR((Normal{mean, std}).Check(dtype, elements));
    if (std == 0) return InvalidField("std", "must be positive for a truncated normal");
    if (std::isnan(low)) return InvalidField("low", "must not be NaN");
    if (std::isnan(high)) return InvalidField("high", "must not be NaN");
    if (high <= low) {
      return InvalidField("high", "the interval from ", Shortest(low), " to ", Shortest(high),
                          " is empty");
    }
    return absl::OkStatus();
  }
};

namespace native {

// The inverse of the distribution function, in float, for an interval that holds at least
// kLeastMass. A word gives a distance from one end, so that both tails are finely resolved.
template <typename T>
struct BroadTruncatedNormalSampler {
  using Value = T;
  using Word = uint32_t;
  static constexpr int kArity = 1;
  static constexpr double kLeastMass = 0.25;

  // Of the standard normal: half the mass inside the interval, and the mass below and above it.
  float half_inside;
  float below;
  float above;
  float mean;
  float std;
  float least;
  float greatest;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    const float u = SignedUnit(words[0]);
    const float z = NormalQuantile(Fma(Abs(u), half_inside, u < 0 ? above : below));
    out[0] = RoundTo<T>(Clamp(Fma(z, CopySign(std, u), mean), least, greatest));
  }
};

// The inverse of the distribution function, in double, for any interval.
template <typename T>
struct TruncatedNormalSampler {
  using Value = T;
  using Word = uint64_t;
  static constexpr int kArity = 1;

  // Of the standard normal: the mass inside, below and above the interval, and below - 1/2.
  double inside;
  double below;
  double above;
  double centre_start;
  double mean;
  double std;
  double least;
  double greatest;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    const double u = OpenUnitInterval(words[0]);
    const double centre = Fma(u, inside, centre_start);
    const double tail = Fma(centre < 0 ? u : 1.0 - u, inside, centre < 0 ? below : above);
    out[0] = RoundTo<T>(Clamp(Fma(NormalQuantile(centre, tail), std, mean), least, greatest));
  }
};

// The standard normal's mass between 0 and z, and beyond z, for z >= 0.
struct Masses {
  double centre;
  double tail;
};

// Inverting our own quantile needs no erfc, and makes the two agree at the cut-offs. So this
// bisects over the bits of the smaller mass, for the last double that is not past z.
struct MassSearch {
  static constexpr double kEndOfCentre = 1.0;
  static constexpr double kEndOfTail = 37.0;

  TENSORAND_INLINE static MassSearch Begin(double z) {
    const double least = z <= kEndOfCentre || z >= kEndOfTail ? 0 : 0x1p-1022;
    return {z, BitCast<int64_t>(least), BitCast<int64_t>(z >= kEndOfTail ? 0 : 0.5)};
  }

  TENSORAND_INLINE bool is_central() const { return z <= kEndOfCentre; }
  TENSORAND_INLINE bool is_over() const { return after - before <= 1; }
  TENSORAND_INLINE int64_t middle() const {
    return before + static_cast<int64_t>(static_cast<uint64_t>(after - before) / 2);
  }

  TENSORAND_INLINE Masses MassesOf(int64_t bits) const {
    const auto mass = BitCast<double>(bits);
    return {is_central() ? mass : 0.5 - mass, is_central() ? 0.5 - mass : mass};
  }

  // Once the search is over, this leaves `before` as it is.
  TENSORAND_INLINE void Step() {
    const int64_t tried = middle();
    Masses masses = MassesOf(tried);
    const double beyond = NormalQuantile(masses.centre, masses.tail) - z;
    const bool is_past = (is_central() ? beyond : -beyond) > 0;
    before = is_past ? before : tried;
    after = is_past ? tried : after;
  }

  double z;
  int64_t before;
  int64_t after;
};

TENSORAND_LONG Masses MassesAt(double z) {
  MassSearch search = MassSearch::Begin(z);
  while (!search.is_over()) search.Step();
  return search.MassesOf(search.before);
}

// The part of the interval that the dtype can hold.
struct Truncation {
  TENSORAND_INLINE Truncation(const TruncatedNormal& normal, const FloatFormat& format)
      : low(Max(normal.low, -format.largest)),
        high(Min(normal.high, format.largest)),
        least(format.Up(Min(low, high))),
        greatest(format.Down(Max(low, high))),
        a((low - normal.mean) / normal.std),
        b((high - normal.mean) / normal.std) {}

  double low;
  double high;
  double least;
  double greatest;
  // The cut-offs, in standard deviations from the mean.
  double a;
  double b;
};

// Both samplers for an interval, of which one is to be used.
template <typename T>
struct TruncatedNormalSamplers {
  TruncatedNormalSamplers() = default;
  TENSORAND_INLINE TruncatedNormalSamplers(const TruncatedNormal& normal, const FloatFormat& format)
      : TruncatedNormalSamplers(normal, Truncation(normal, format)) {}

  TENSORAND_INLINE TruncatedNormalSamplers(const TruncatedNormal& normal, const Truncation& cut)
      : TruncatedNormalSamplers(normal, cut, MassesAt(Abs(cut.a)), MassesAt(Abs(cut.b))) {}

  TENSORAND_INLINE TruncatedNormalSamplers(const TruncatedNormal& normal, const Truncation& cut,
                                           const Masses& at_a, const Masses& at_b) {
    const auto [low, high, least, greatest, a, b] = cut;
    const double centre_start = CopySign(at_a.centre, a);
    const double inside =
        a > 1 || b < -1 ? Abs(at_a.tail - at_b.tail) : CopySign(at_b.centre, b) - centre_start;
    // `below` is read only if the interval reaches below the mean, and `above` likewise.
    fine = {inside, at_a.tail, at_b.tail, centre_start, normal.mean, normal.std, least, greatest};
    is_broad = sizeof(T) < 8 && inside >= BroadTruncatedNormalSampler<T>::kLeastMass;
    if (!is_broad) return;
    const auto narrow = [](double x) { return static_cast<float>(x); };
    const double below = a < 0 ? at_a.tail : 0.5 + at_a.centre;
    const double above = b > 0 ? at_b.tail : 0.5 + at_b.centre;
    broad = {narrow(inside / 2), narrow(below), narrow(above),   narrow(normal.mean),
             narrow(normal.std), narrow(least), narrow(greatest)};
  }

  bool is_broad = false;
  BroadTruncatedNormalSampler<T> broad{};
  TruncatedNormalSampler<T> fine{};
};

// In float, a slim interval takes an extra word, since its own would be its broad neighbours'.
template <typename Real>
struct TruncatedNormalMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 1;

  TruncatedNormalMethod() = default;
  TENSORAND_INLINE TruncatedNormalMethod(const Arguments& arguments, const OutputType& type)
      : samplers({arguments.real(0), arguments.real(1), arguments.real(2), arguments.real(3)},
                 type.format) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    Value value;
    if constexpr (sizeof(Real) == 4) {
      samplers.broad(words, &value);
    } else {
      samplers.fine(words, &value);
    }
    return {value, sizeof(Real) == 8 || samplers.is_broad};
  }

  TENSORAND_INLINE Value Decide(const Word* /*words*/, const DrawBits& bits,
                                uint64_t position) const {
    const uint64_t word = bits.Extra(position, 1);
    Value value;
    samplers.fine(&word, &value);
    return value;
  }

  TruncatedNormalSamplers<Real> samplers;
};

inline absl::Status CheckTruncation(const TruncatedNormal& normal, DType dtype) {
  // Further out, the masses that the sampler works with would not be normal doubles.
  constexpr double kFurthestInterval = 35;
  const auto [low, high, least, greatest, a, b] = Truncation(normal, TraitsOf(dtype).format);
  if (low > high) return NoValueBetween(normal.low, normal.high, dtype);
  if (least > greatest) return NoValueBetween(low, high, dtype);
  if (a <= kFurthestInterval && b >= -kFurthestInterval) return absl::OkStatus();
  return InvalidField(a > 0 ? "low" : "high", "the interval must come within ", kFurthestInterval,
                      " standard deviations of the mean");
}

template <typename Use>
absl::Status ChooseSampler(const TruncatedNormal& normal, const SampledTensor& tensor,
                           const Use& use) {
  if (!tensor.varying) TENSORAND_RETURN_IF_ERROR(CheckTruncation(normal, tensor.dtype));
  if (tensor.only_checks) return absl::OkStatus();
  if (NeedsMethod(tensor)) return UseMethod<TruncatedNormalMethod>(normal, tensor, use);
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    const TruncatedNormalSamplers<T> samplers(normal, TraitsOf(tensor.dtype).format);
    if constexpr (!std::is_same_v<T, double>) {
      if (samplers.is_broad) return use(samplers.broad);
    }
    return use(samplers.fine);
  });
}

}  // namespace native
}  // namespace tensorand
