#include "kernels/tensor/dtype.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "kernels/base/choices.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

static_assert(
    [] {
      int number = 0;
      return std::ranges::all_of(kDTypeTraits, [&](const DTypeTraits& traits) {
        return static_cast<int>(traits.dtype) == ++number;
      });
    }(),
    "the rows must be in the enum's order");

const FloatFormat& FormatOf(DType dtype) { return TraitsOf(dtype).format; }

std::string Lowered(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
}

// NumPy's codes count bytes, and may begin with a byte order.
const DTypeTraits* FindNumpyCode(std::string_view code) {
  if (code.starts_with('<') || code.starts_with('=') || code.starts_with('|'))
    code.remove_prefix(1);
  const auto* found = std::ranges::find_if(kDTypeTraits, [&](const DTypeTraits& traits) {
    return !traits.numpy_code.empty() && traits.numpy_code.substr(1) == code;
  });
  return found == kDTypeTraits.end() ? nullptr : found;
}

absl::Status CheckUnambiguous(std::string_view name) {
  constexpr auto kReadings = std::to_array<std::array<std::string_view, 3>>({
      {"i8", "int64", "int8"},
      {"u8", "uint64", "uint8"},
      {"float", "float64", "float32"},
      {"int", "int64", "int32"},
  });
  for (const auto& [spelling, numpys, others] : kReadings) {
    if (name != spelling) continue;
    return InvalidField("dtype", Quoted(name), " is ", numpys, " in NumPy but ", others,
                        " elsewhere; write one of those");
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view Name(DType dtype) { return TraitsOf(dtype).names.front(); }

int64_t SizeOf(DType dtype) {
  return VisitDType(dtype, [](auto element) -> int64_t { return sizeof element; });
}

absl::StatusOr<DType> ParseDType(std::string_view text) {
  const std::string lowered = Lowered(text);
  std::string_view name = lowered;
  for (const std::string_view module : {"numpy.", "np.", "jnp."})
    absl::ConsumePrefix(&name, module);
  TENSORAND_RETURN_IF_ERROR(CheckUnambiguous(name));
  for (const std::string_view module : {"torch.", "paddle."}) absl::ConsumePrefix(&name, module);
  for (const DTypeTraits& traits : kDTypeTraits) {
    if (!name.empty() && std::ranges::count(traits.names, name) > 0) return traits.dtype;
  }
  if (const DTypeTraits* traits = FindNumpyCode(lowered)) return traits->dtype;
  std::vector<std::string_view> names;
  for (const DTypeTraits& traits : kDTypeTraits) names.push_back(traits.names.front());
  return NotOneOf("dtype", text, names);
}

IntegerRange ExactIntegers(DType dtype) {
  return VisitDType(dtype, [dtype]<typename T>(T) -> IntegerRange {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(),
              static_cast<int64_t>(std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX))};
    } else {
      const int64_t greatest = int64_t{1} << FormatOf(dtype).precision;
      return {-greatest, greatest};
    }
  });
}

double LargestFinite(DType dtype) { return FormatOf(dtype).largest; }

double NearestValue(DType dtype, double x) { return FormatOf(dtype).Nearest(x); }

double LeastValueFrom(DType dtype, double x) { return FormatOf(dtype).Up(x); }

double GreatestValueUpTo(DType dtype, double x) { return FormatOf(dtype).Down(x); }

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
