#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/distributions/normal.h"
#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand {

// A normal conditioned on low <= x <= high. The cut-offs are absolute and may be infinite.
struct TruncatedNormal {
  static constexpr std::string_view kName = "truncated-normal";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kFloatDTypes;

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
inline Masses MassesAt(double z) {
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

template <typename Use>
absl::Status ChooseSampler(const TruncatedNormal& normal, const SampledTensor& tensor,
                           const Use& use) {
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
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, double>) {
      if (inside >= BroadTruncatedNormalSampler<T>::kLeastMass) {
        const auto narrow = [](double x) { return static_cast<float>(x); };
        const double below = a < 0 ? at_a.tail : 0.5 + at_a.centre;
        const double above = b > 0 ? at_b.tail : 0.5 + at_b.centre;
        return use(BroadTruncatedNormalSampler<T>{narrow(inside / 2), narrow(below), narrow(above),
                                                  narrow(normal.mean), narrow(normal.std),
                                                  narrow(least), narrow(greatest)});
      }
    }
    // `below` is read only if the interval reaches below the mean, and `above` likewise.
    return use(TruncatedNormalSampler<T>{inside, at_a.tail, at_b.tail, centre_start, normal.mean,
                                         normal.std, least, greatest});
  });
}

}  // namespace native
}  // namespace tensorand
