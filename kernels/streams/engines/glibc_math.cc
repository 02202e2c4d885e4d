#include "kernels/streams/engines/glibc_math.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#include "kernels/streams/engines/glibc_log.h"
#include "kernels/streams/engines/glibc_tables.h"
#include "kernels/streams/engines/library_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/streams/engines/glibc_math.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tensorand::frameworks::glibc::HWY_NAMESPACE {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A sum with this is rounded to a whole number, which is then in its low bits.
constexpr double kRounder = 0x1.8p52;

TENSORAND_INLINE bool IsNearOne(double x) { return (x >= 1 - 0x1p-4) & (x < 1 + 0x1.09p-4); }

TENSORAND_INLINE double LogNearOne(double x) {
  const double r = x - 1;
  const double square = r * r;
  const double cube = r * square;
  const auto terms = [&](double first, double second, double third) {
    return Fma(square, third, Fma(r, second, first));
  };
  const double series =
      Polynomial(cube, -0x1.5521375d145cdp-4,
                 terms(0x1.c7184282ad6cap-4, -0x1.999eb43b068ffp-4, 0x1.78182f7afd085p-4),
                 terms(-0x1.55555556745a7p-3, 0x1.24924a344de30p-3, -0x1.fffffa4423d65p-4),
                 terms(0x1.5555555555577p-2, -0x1.ffffffffffdcbp-3, 0x1.999999995dd0cp-3));
  // r - r^2 / 2 in two parts, from a head of r whose square is exact.
  const double head = Fma(r, -0x1p27, Fma(r, 0x1p27, r));
  const double high = Fma(head * head, -0.5, r);
  const double low = Fma(-0.5 * (r - head), r + head, Fma(head * head, -0.5, r - high));
  return Fma(series, cube, low) + high;
}

// e^(x + rest), as scale * (1 + excess).
struct Exponential {
  TENSORAND_INLINE Exponential(double x, double rest) {
    const double rounded = Fma(x, 0x1.71547652b82fep+7, kRounder);
    const double steps = rounded - kRounder;
    const double r = Fma(steps, -0x1.cf79abc9e3b3ap-47, Fma(steps, -0x1.62e42fefap-8, x)) + rest;
    const auto bits = BitCast<uint64_t>(rounded);
    const PowerPoint& point = kPowerPoints[bits % 128];
    const double square = r * r;
    excess = Fma(square * square, Fma(r, 0x1.1111167a4d017p-7, 0x1.55555cf172b91p-5),
                 Fma(square, Fma(r, 0x1.555555555543cp-3, 0x1.ffffffffffdbdp-2), r + point.error));
    scale_bits = BitCast<uint64_t>(point.power) + (bits / 128 << 52);
  }

  TENSORAND_INLINE double Scale(int64_t shift) const {
    return BitCast<double>(scale_bits + (static_cast<uint64_t>(shift) << 52));
  }
  TENSORAND_INLINE double Shifted(int64_t shift) const {
    return Fma(Scale(shift), excess, Scale(shift));
  }

  uint64_t scale_bits;  // its exponent wraps round beyond kOrdinary
  double excess;
};

constexpr double kOrdinary = 512;

TENSORAND_INLINE double ExpOfSum(double x, double rest) {
  const Exponential exponential(x, rest);
  if (Abs(x) < kOrdinary) [[likely]]
    return exponential.Shifted(0);
  if (Abs(x) >= 1024) return x < 0 ? 0 : kInfinity;
  if (x > 0) return exponential.Shifted(-1009) * 0x1p1009;
  const double scale = exponential.Scale(1022);
  const double product = scale * exponential.excess;
  const double sum = scale + product;
  if (sum >= 1) return sum * 0x1p-1022;
  // A subnormal result must be rounded only once, which a sum with 1 does.
  const double high = 1 + sum;
  return (1 - high + sum + (scale - sum + product) + high - 1) * 0x1p-1022;
}

HWY_FLATTEN double PowOfNormal(double x, double y) {
  const int64_t centred = BitCast<int64_t>(x) - 0x3FE6955500000000;
  const int64_t power = centred >> 52;
  const LogPoint& point = kLogPoints[(centred >> 45) & 127];
  const double r = Fma(BitCast<double>(BitCast<int64_t>(x) - (power << 52)), point.inverse, -1.0);
  const auto exponent = static_cast<double>(power);
  const double coarse = Fma(exponent, 0x1.62e42fefa38p-1, point.log);
  const double linear = coarse + r;
  const double quadratic = r * (-0.5 * r);
  const double high = linear + quadratic;
  const double lost = Fma(exponent, 0x1.ef35793c7673p-45, point.rest) + (coarse - linear + r) +
                      Fma(-0.5 * r, r, -quadratic) + (linear - high + quadratic);
  const double series = Polynomial(quadratic, Fma(r, 0x1.0002b8b263fc3p+0, -0x1.2495b9b4845e9p+0),
                                   Fma(r, -0x1.555555529a47ap-1, 0x1.999999959554ep-1),
                                   Fma(r, 0x1.0000000000006p-1, -0x1.555555555556p-1));
  const double low = Fma(r * quadratic, series, lost);
  const double log = high + low;
  const double product = y * log;
  return ExpOfSum(product, Fma(y, high - log + low, Fma(y, log, -product)));
}

float PowOfFloat(float x, float y) {
  const int32_t centred = BitCast<int32_t>(x) - 0x3F330000;
  const int32_t power = centred >> 23;
  const Log2Point& point = kLog2Points[(centred >> 19) & 15];
  const double mantissa = BitCast<float>(BitCast<int32_t>(x) - (power << 23));
  const double r = Fma(mantissa, point.inverse, -1.0);
  const double square = r * r;
  const double exponent =
      y * Fma(square * square, Fma(r, 0x1.27616c9496e0bp-2, -0x1.71969a075c67ap-2),
              Fma(square, Fma(r, 0x1.ec70a6ca7baddp-2, -0x1.7154748bef6c8p-1),
                  Fma(r, 0x1.71547652ab82bp+0, point.log + power)));
  if (Abs(exponent) >= 150) return exponent < 0 ? 0 : HUGE_VALF;
  const double rounded = exponent + kRounder / 32;
  const double rest = exponent - (rounded - kRounder / 32);
  const auto bits = BitCast<uint64_t>(rounded);
  const auto scale = BitCast<uint64_t>(kPowerPoints[bits % 32 * 4].power) + (bits / 32 << 52);
  const double series = Fma(rest * rest, Fma(rest, 0x1.c6af84b912394p-5, 0x1.ebfce50fac4f3p-3),
                            Fma(rest, 0x1.62e42ff0c52d6p-1, 1.0));
  return static_cast<float>(series * BitCast<double>(scale));
}

// Sun's method: 1 + x is 2^k (1 + f), and ln(1 + f) is 2 atanh(f / (2 + f)).
double LogOfOnePlus(double x) {
  if (Abs(x) < 0x1p-29) return Fma(x * x, -0.5, x);
  double f = x;
  double k = 0;
  double lost = 0;
  bool is_tiny = false;
  if (x <= -0x1.2bec4p-2 || x >= 0x1.a827ap-2) {
    const double sum = 1 + x;
    const int64_t power = (BitCast<int64_t>(sum) - 0x3FE6A09E00000000) >> 52;
    k = static_cast<double>(power);
    lost = (sum >= 2 ? 1 - (sum - x) : x - (sum - 1)) / sum;
    f = BitCast<double>(BitCast<int64_t>(sum) - (power << 52)) - 1;
    is_tiny = f >= -0x1.8p-20 && f < 0x1p-20;
  }
  constexpr double kLn2 = 0x1.62e42feep-1;
  const double small = Fma(k, 0x1.a39ef35793c76p-33, lost);
  const double half_square = 0.5 * f * f;
  if (is_tiny) return Fma(k, kLn2, f - (half_square * Fma(f, -2.0 / 3, 1.0) - small));
  const double s = f / (2 + f);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double series = Fma(
      z2 * z4, Fma(z, 0x1.2f112df3e5244p-3, 0x1.39a09d078c69fp-3),
      Fma(z4, Fma(z, 0x1.7466496cb03dep-3, 0x1.c71c51d8e78afp-3),
          Fma(z, 0x1.5555555555593p-1, z2 * Fma(z, 0x1.2492494229359p-2, 0x1.999999997fa04p-2))));
  return Fma(k, kLn2, f - (half_square - (small + s * (series + half_square))));
}

// An angle in two parts, of at most 0.86, as a point of the table and what is left.
struct NearAngle {
  TENSORAND_INLINE NearAngle(double angle, double angle_rest)
      : angle(angle), angle_rest(angle_rest), rest(angle < 0 ? -angle_rest : angle_rest) {
    constexpr double kToPoints = kRounder / 128;
    const double rounded = Abs(angle) + kToPoints;
    point = kAnglePoints[BitCast<uint64_t>(rounded) % 128];
    left = Abs(angle) - (rounded - kToPoints);
  }

  TENSORAND_INLINE double Sine() const {
    if (Abs(angle) < 0.126) {
      const double series =
          Polynomial(angle * angle, -0x1.addffc2fcdf59p-26, 0x1.71de27b9a7ed9p-19,
                     -0x1.a01a019db08b8p-13, 0x1.1111111110ecep-7, -0x1.5555555555555p-3);
      return angle + Fma(angle * angle, Fma(series, angle, -0.5 * angle_rest), angle_rest);
    }
    const double s = left + SineBeyond(left, rest);
    const double c = Fma(left, rest, Versine(left));
    const double change =
        Fma(s, point.cosine, Fma(-c, point.sine, Fma(s, point.cosine_rest, point.sine_rest)));
    return CopySign(point.sine + change, angle);
  }

  TENSORAND_INLINE double Cosine() const {
    const double x = left + rest;
    const double s = SineBeyond(x, x);
    const double fine = Fma(-s, point.sine_rest, point.cosine_rest);
    return point.cosine + Fma(-s, point.sine, Fma(-Versine(x), point.cosine, fine));
  }

  // sin x - x + addend, and 1 - cos x.
  TENSORAND_INLINE static double SineBeyond(double x, double addend) {
    return Fma(x * (x * x), Fma(x * x, 0x1.11110e829872fp-7, -0x1.5555555555515p-3), addend);
  }
  TENSORAND_INLINE static double Versine(double x) {
    return x * x * Polynomial(x * x, 0x1.6c16bedd9e239p-10, -0x1.5555555555535p-5, 0.5);
  }

  double angle;
  double angle_rest;
  double rest;  // towards the angle's size
  AnglePoint point;
  double left;
};

SineCosine<double> SineAndCosine(double angle) {
  if (angle < 0x1.b6p-1) {
    const NearAngle near(angle, 0);
    return {near.Sine(), near.Cosine()};
  }
  if (angle < 0x1.368fdp+1) {
    constexpr double kRest = 0x1.1a62633145c07p-54;
    const double complement = std::numbers::pi / 2 - angle;
    const double sum = complement + kRest;
    return {NearAngle(complement, kRest).Cosine(), NearAngle(sum, complement - sum + kRest).Sine()};
  }
  const double quarters = Fma(angle, 2 / std::numbers::pi, kRounder) - kRounder;
  double left = Fma(quarters, 0x1.dde973cp-27, Fma(quarters, -0x1.921fb58p+0, angle));
  double rest = 0;
  for (const double part : {0x1.cb3b398p-55, 0x1.d747f23e32ed7p-83}) {
    const double before = std::exchange(left, Fma(quarters, part, left));
    rest += Fma(quarters, part, before - left);
  }
  const NearAngle near(left, rest);
  return Turned<double>({near.Sine(), near.Cosine()}, static_cast<int32_t>(quarters));
}

HWY_FLATTEN double LogOf(double x) {
  if (IsNearOne(x)) return LogNearOne(x);
  if (x >= 0x1p-1022) return GlibcLog(x);
  return x == 0 ? -kInfinity : GlibcLog(x * 0x1p52, -52);
}

double ExpOf(double x) { return ExpOfSum(x, 0); }

HWY_FLATTEN float LogOfFloat(float x) { return GlibcLog(x); }

HWY_FLATTEN void LogOfEach(double* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const double near = LogNearOne(values[i]);
    const double far = GlibcLog(values[i]);
    values[i] = IsNearOne(values[i]) ? near : far;
  }
}

void ExpOfEach(double* values, size_t count) {
  size_t far = 0;
  for (size_t i = 0; i < count; ++i) far += static_cast<size_t>(Abs(values[i]) >= kOrdinary);
  if (far > 0) {
    for (size_t i = 0; i < count; ++i) values[i] = Exp(values[i]);
  } else {
    for (size_t i = 0; i < count; ++i) values[i] = Exponential(values[i], 0).Shifted(0);
  }
}

}  // namespace
}  // namespace tensorand::frameworks::glibc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorand::frameworks::glibc {

HWY_EXPORT(LogOf);
HWY_EXPORT(LogOfFloat);
HWY_EXPORT(LogOfOnePlus);
HWY_EXPORT(ExpOf);
HWY_EXPORT(PowOfNormal);
HWY_EXPORT(PowOfFloat);
HWY_EXPORT(SineAndCosine);
HWY_EXPORT(LogOfEach);
HWY_EXPORT(ExpOfEach);

// Highway would call into its library each time, to ask where it keeps its choice.
#if HWY_IDE || (HWY_TARGETS & (HWY_TARGETS - 1)) == 0
#define TENSORAND_DISPATCH HWY_DYNAMIC_DISPATCH
#else
#define TENSORAND_DISPATCH(function) HWY_DISPATCH_TABLE(function)[ChosenIndex()]
static size_t ChosenIndex() {
  static const hwy::ChosenTarget& chosen = hwy::GetChosenTarget();
  return chosen.GetIndex();
}
#endif

double Log(double x) { return TENSORAND_DISPATCH(LogOf)(x); }
float Log(float x) { return x == 0 ? -HUGE_VALF : HWY_DYNAMIC_DISPATCH(LogOfFloat)(x); }
double Log1p(double x) { return TENSORAND_DISPATCH(LogOfOnePlus)(x); }
double Exp(double x) { return TENSORAND_DISPATCH(ExpOf)(x); }

double Pow(double x, double y) {
  return x == 0 || x == 1 ? x : TENSORAND_DISPATCH(PowOfNormal)(x, y);
}
float Pow(float x, float y) {
  return x == 0 || x == 1 ? x : HWY_DYNAMIC_DISPATCH(PowOfFloat)(x, y);
}

SineCosine<double> SinCos(double angle) { return HWY_DYNAMIC_DISPATCH(SineAndCosine)(angle); }

void Logs(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(LogOfEach)(values.data(), values.size());
}
void Exps(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(ExpOfEach)(values.data(), values.size());
}

}  // namespace tensorand::frameworks::glibc
#endif
