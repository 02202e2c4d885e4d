#include "kernels/tensor/dtype.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

// The first name of each dtype is ours.
using Names = std::array<std::string_view, 4>;
constexpr std::array<Names, kDTypeCount> kNames = {{
    {"bool", "bool_"},
    {"int8", "i8"},
    {"uint8", "u8"},
    {"int16", "i16", "short"},
    {"int32", "i32"},
    {"int64", "i64", "long"},
    {"float16", "f16", "fp16", "half"},
    {"bfloat16", "bf16"},
    {"float32", "f32", "fp32", "float"},
    {"float64", "f64", "fp64", "double"},
    {"complex64", "c64", "cfloat"},
    {"complex128", "c128", "cdouble"},
}};

struct FloatFormat {
  int precision;       // significant bits
  int least_exponent;  // of the smallest subnormal
  double largest;
};

FloatFormat FormatOf(DType dtype) {
  return VisitFloatDType(dtype, []<typename T>(T) -> FloatFormat {
    if constexpr (std::is_same_v<T, Float16>) {
      return {11, -24, 65504.0};
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return {8, -133, 0x1.fep127};
    } else {
      using Limits = std::numeric_limits<T>;
      return {Limits::digits, Limits::min_exponent - Limits::digits, Limits::max()};
    }
  });
}

// Applies `round` to x measured in the spacing of the dtype's values near x. Never returns -0.
template <typename Round>
double RoundInSteps(DType dtype, double x, const Round& round) {
  const FloatFormat format = FormatOf(dtype);
  int exponent = 0;
  std::frexp(x, &exponent);
  const int step = std::max(exponent - format.precision, format.least_exponent);
  return std::ldexp(round(std::ldexp(x, -step)), step) + 0.0;
}

}  // namespace

std::string_view Name(DType dtype) { return kNames[static_cast<size_t>(dtype) - 1].front(); }

int64_t SizeOf(DType dtype) {
  return VisitDType(dtype, [](auto element) -> int64_t { return sizeof element; });
}

absl::StatusOr<DType> ParseDType(std::string_view text) {
  const std::string lowered = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  std::string_view name = lowered;
  for (const std::string_view module : {"torch.", "paddle.", "numpy.", "np.", "jnp."}) {
    absl::ConsumePrefix(&name, module);
  }
  for (size_t i = 0; i < kNames.size() && !name.empty(); ++i) {
    if (std::ranges::find(kNames[i], name) != kNames[i].end()) return static_cast<DType>(i + 1);
  }
  const auto our_name = [](std::string* out, const Names& names) { out->append(names.front()); };
  return InvalidField("dtype", Quoted(text), " is not one of ",
                      absl::StrJoin(kNames, ", ", our_name));
}

IntegerRange ExactIntegers(DType dtype) {
  return VisitDType(dtype, [dtype]<typename T>(T) -> IntegerRange {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      const int64_t greatest = int64_t{1} << FormatOf(dtype).precision;
      return {-greatest, greatest};
    }
  });
}

double LargestFinite(DType dtype) { return FormatOf(dtype).largest; }

double NearestValue(DType dtype, double x) {
  return RoundInSteps(dtype, x, [](double steps) { return std::nearbyint(steps); });
}

double LeastValueFrom(DType dtype, double x) {
  return RoundInSteps(dtype, x, [](double steps) { return std::ceil(steps); });
}

double GreatestValueUpTo(DType dtype, double x) {
  return RoundInSteps(dtype, x, [](double steps) { return std::floor(steps); });
}

std::optional<ElementBytes> EncodeElement(DType dtype, double value) {
  return VisitDType(dtype, [&]<typename T>(T element) -> std::optional<ElementBytes> {
    if constexpr (std::is_integral_v<T>) {
      const double end = std::ldexp(1.0, std::numeric_limits<T>::digits);
      const bool fits = value >= static_cast<double>(std::numeric_limits<T>::min()) && value < end;
      if (!fits || value != std::floor(value)) return std::nullopt;
      element = static_cast<T>(value);
    } else {
      if (!(std::abs(value) <= LargestFinite(dtype))) return std::nullopt;
      element = RoundTo<T>(NearestValue(dtype, value));
    }
    ElementBytes bytes{};
    std::memcpy(bytes.data(), &element, sizeof element);
    return bytes;
  });
}

}  // namespace tensorand
