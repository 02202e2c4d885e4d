// The element types of a tensor.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/status/statusor.h"
#include "kernels/math/half.h"

namespace tensorand {

// The numbers are those of the wire's enum.
enum class DType : uint8_t {
  kBool = 1,
  kInt8,
  kUInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};

inline constexpr std::array kIntegerDTypes = {DType::kInt8, DType::kUInt8, DType::kInt16,
                                              DType::kInt32, DType::kInt64};
inline constexpr std::array kFloatDTypes = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                            DType::kFloat64};
inline constexpr std::array kComplexDTypes = {DType::kComplex64, DType::kComplex128};

// The C++ type of each dtype, in the enum's order.
using ElementTypes = std::tuple<bool, int8_t, uint8_t, int16_t, int32_t, int64_t, Float16, BFloat16,
                                float, double, std::complex<float>, std::complex<double>>;
inline constexpr int kDTypeCount = std::tuple_size_v<ElementTypes>;

template <typename T>
inline constexpr bool kIsFloat = kIsHalf<T> || std::is_floating_point_v<T>;

template <typename T, size_t kIndex = 0>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<kIndex, ElementTypes>>) {
    return static_cast<DType>(kIndex + 1);
  } else {
    return DTypeOf<T, kIndex + 1>();
  }
}

// Returns visitor(T{}) for the C++ type T of `dtype`.
template <size_t kIndex = 0, typename Visitor>
auto VisitDType(DType dtype, const Visitor& visitor) {
  if constexpr (kIndex + 1 < kDTypeCount) {
    if (static_cast<size_t>(dtype) != kIndex + 1) return VisitDType<kIndex + 1>(dtype, visitor);
  }
  return visitor(std::tuple_element_t<kIndex, ElementTypes>{});
}

// Returns visitor(T{}) for the type T of a float dtype, or of a complex dtype's parts.
template <typename Visitor>
auto VisitFloatDType(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kFloat16) return visitor(Float16{});
  if (dtype == DType::kBFloat16) return visitor(BFloat16{});
  if (dtype == DType::kFloat32 || dtype == DType::kComplex64) return visitor(float{});
  return visitor(double{});
}

constexpr bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
constexpr bool IsComplex(DType dtype) { return dtype >= DType::kComplex64; }

std::string_view Name(DType dtype);
int64_t SizeOf(DType dtype);

// Takes our names and those of NumPy, PyTorch and Paddle, in any case: "FP16", "torch.half".
absl::StatusOr<DType> ParseDType(std::string_view text);

// The dtype holds every integer from `least` to `greatest` exactly.
struct IntegerRange {
  int64_t least;
  int64_t greatest;
};
IntegerRange ExactIntegers(DType dtype);

// These four take a float or complex dtype and, for `x`, a number within its finite range.
double LargestFinite(DType dtype);
double NearestValue(DType dtype, double x);
double LeastValueFrom(DType dtype, double x);     // the least value >= x
double GreatestValueUpTo(DType dtype, double x);  // the greatest value <= x

// One element's bytes, padded with zeros.
using ElementBytes = std::array<std::byte, 16>;

// `value` as an element, or nothing if it is outside a float dtype's range or is not exactly a
// value of an integer dtype. A complex element gets it as its real part.
std::optional<ElementBytes> EncodeElement(DType dtype, double value);

}  // namespace tensorand
